// Runs one SPIR-V kernel on Mesa's lavapipe, and writes each buffer back to its file.
//
// Usage: launch_vulkan SPIRV KERNEL GROUPS_X Y Z THREADS_X Y Z THREADGROUP_BYTES BUFFER...
//
// These are the arguments of launch.swift. metal2vulkan names every kernel `main` and sizes
// threadgroup memory itself, so KERNEL and THREADGROUP_BYTES are not read.

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { GROUPS = 3, THREADS = 6, FIRST_BUFFER = 10, MOST_BUFFERS = 31, MOST_DEVICES = 16 };

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(1)))
#define CHECK(call) REQUIRE((call) == VK_SUCCESS)
#define INFO(Type, TYPE, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})

typedef struct {
  void *bytes;
  size_t size;
} Contents;

static Contents read_file(const char *path, void *(*allocate)(size_t)) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
  size_t size = ftell(file);
  void *bytes = allocate(size);
  rewind(file);
  REQUIRE(fread(bytes, 1, size, file) == size && fclose(file) == 0);
  return (Contents){bytes, size};
}

static VkDevice device;
static VkDescriptorBufferInfo buffers[MOST_BUFFERS];
static uint32_t buffer_count;

// Opens lavapipe with every feature that it has.
static void open_device(void) {
  VkInstance instance;
  VkApplicationInfo *application =
      INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
  CHECK(vkCreateInstance(
      INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL,
      &instance));
  VkPhysicalDevice all[MOST_DEVICES], lavapipe = NULL;
  uint32_t count = MOST_DEVICES;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
  for (uint32_t i = 0; i < count; i++) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(all[i], &properties);
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) lavapipe = all[i];
  }
  REQUIRE(lavapipe);

  void *v11 = INFO(PhysicalDeviceVulkan11Features, PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  void *v12 =
      INFO(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = v11);
  void *features = INFO(PhysicalDeviceFeatures2, PHYSICAL_DEVICE_FEATURES_2, .pNext = v12);
  vkGetPhysicalDeviceFeatures2(lavapipe, features);
  VkDeviceQueueCreateInfo *queue = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
      .queueCount = 1, .pQueuePriorities = &(float){1});
  CHECK(vkCreateDevice(lavapipe,
      INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features, .queueCreateInfoCount = 1,
          .pQueueCreateInfos = queue),
      NULL, &device));
}

// Makes the next buffer. Lavapipe has one type of memory, which the host shares.
static void *allocate_buffer(size_t size) {
  VkBuffer buffer;
  VkDeviceMemory memory;
  void *bytes;
  CHECK(vkCreateBuffer(device,
      INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = size,
          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
      NULL, &buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  CHECK(vkAllocateMemory(device,
      INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size), NULL, &memory));
  CHECK(vkBindBufferMemory(device, buffer, memory, 0));
  CHECK(vkMapMemory(device, memory, 0, size, 0, &bytes));
  buffers[buffer_count++] = (VkDescriptorBufferInfo){buffer, 0, size};
  return bytes;
}

// Metal's slot n is binding n of set 0.
static VkDescriptorSet bind_buffers(VkPipelineLayout *layout) {
  const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorSetLayoutBinding bindings[MOST_BUFFERS];
  for (uint32_t i = 0; i < buffer_count; i++)
    bindings[i] = (VkDescriptorSetLayoutBinding){i, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayout set_layout;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  CHECK(vkCreateDescriptorSetLayout(device,
      INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
          .bindingCount = buffer_count, .pBindings = bindings),
      NULL, &set_layout));
  CHECK(vkCreatePipelineLayout(device,
      INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
          .pSetLayouts = &set_layout),
      NULL, layout));
  CHECK(vkCreateDescriptorPool(device,
      INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
          .pPoolSizes = &(VkDescriptorPoolSize){type, buffer_count}),
      NULL, &pool));
  CHECK(vkAllocateDescriptorSets(device,
      INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
          .descriptorSetCount = 1, .pSetLayouts = &set_layout),
      &set));
  for (uint32_t i = 0; i < buffer_count; i++)
    vkUpdateDescriptorSets(device, 1,
        INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .dstBinding = i,
            .descriptorCount = 1, .descriptorType = type, .pBufferInfo = &buffers[i]),
        0, NULL);
  return set;
}

// Metal takes a threadgroup's size at the launch. SPIR-V holds it, and metal2vulkan writes 64.
static void set_threads(Contents spirv, char **threads) {
  enum { HEADER_WORDS = 5, EXECUTION_MODE = 16, LOCAL_SIZE = 17 };
  uint32_t *words = spirv.bytes;
  for (size_t at = HEADER_WORDS; at < spirv.size / 4; at += words[at] >> 16)
    if ((words[at] & 0xffff) == EXECUTION_MODE && words[at + 2] == LOCAL_SIZE)
      for (int axis = 0; axis < 3; axis++)
        words[at + 3 + axis] = atoi(threads[axis]);
}

static VkPipeline compile(Contents spirv, VkPipelineLayout layout) {
  VkShaderModule module;
  VkPipeline pipeline;
  CHECK(vkCreateShaderModule(device,
      INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = spirv.size,
          .pCode = spirv.bytes),
      NULL, &module));
  VkPipelineShaderStageCreateInfo *stage =
      INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main");
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1,
      INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *stage,
          .layout = layout),
      NULL, &pipeline));
  return pipeline;
}

static void dispatch(
    VkPipeline pipeline, VkPipelineLayout layout, VkDescriptorSet set, char **groups) {
  VkCommandPool pool;
  VkCommandBuffer commands;
  VkQueue queue;
  CHECK(vkCreateCommandPool(
      device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
  CHECK(vkAllocateCommandBuffers(device,
      INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
          .commandBufferCount = 1),
      &commands));
  CHECK(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
  vkCmdDispatch(commands, atoi(groups[0]), atoi(groups[1]), atoi(groups[2]));
  CHECK(vkEndCommandBuffer(commands));
  vkGetDeviceQueue(device, 0, 0, &queue);
  CHECK(vkQueueSubmit(queue, 1,
      INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
      VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
}

int main(int count, char **arguments) {
  REQUIRE(count > FIRST_BUFFER && count <= FIRST_BUFFER + MOST_BUFFERS);
  char **paths = arguments + FIRST_BUFFER;
  Contents contents[MOST_BUFFERS];
  open_device();
  for (int i = 0; paths[i]; i++)
    contents[i] = read_file(paths[i], allocate_buffer);
  VkPipelineLayout layout;
  VkDescriptorSet set = bind_buffers(&layout);
  Contents spirv = read_file(arguments[1], malloc);
  set_threads(spirv, arguments + THREADS);
  dispatch(compile(spirv, layout), layout, set, arguments + GROUPS);
  for (int i = 0; paths[i]; i++) {
    FILE *file = fopen(paths[i], "wb");
    REQUIRE(file && fwrite(contents[i].bytes, contents[i].size, 1, file) == 1 && fclose(file) == 0);
  }
}
