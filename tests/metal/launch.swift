// Runs one kernel on this Mac's GPU, and writes each buffer back to its file. It is the only part
// of `make test-metal` that needs a Mac, and it has never been compiled or run.
//
// Usage: launch LIBRARY KERNEL GROUPS_X Y Z THREADS_X Y Z THREADGROUP_BYTES BUFFER...
//
// LIBRARY is a .metallib, or MSL source named like kernel.4.0.metal, after its language version.

import Foundation
import Metal

let arguments = CommandLine.arguments
let libraryFile = URL(fileURLWithPath: arguments[1])
let numbers = arguments[3..<10].map { Int($0)! }
let bufferFiles = arguments[10...].map { URL(fileURLWithPath: $0) }
let device = MTLCopyAllDevices()[0]

let library: MTLLibrary
if libraryFile.pathExtension == "metal" {
  let version = libraryFile.lastPathComponent.split(separator: ".").compactMap { UInt($0) }
  let options = MTLCompileOptions()
  options.languageVersion = MTLLanguageVersion(rawValue: version[0] << 16 | version[1])!
  options.fastMathEnabled = false
  let source = try String(contentsOf: libraryFile, encoding: .utf8)
  library = try device.makeLibrary(source: source, options: options)
} else {
  library = try device.makeLibrary(URL: libraryFile)
}
let kernel = library.makeFunction(name: arguments[2])!
let pipeline = try device.makeComputePipelineState(function: kernel)
let buffers = try bufferFiles.map { file -> MTLBuffer in
  let bytes = [UInt8](try Data(contentsOf: file))
  return device.makeBuffer(bytes: bytes, length: bytes.count, options: .storageModeShared)!
}

let commands = device.makeCommandQueue()!.makeCommandBuffer()!
let encoder = commands.makeComputeCommandEncoder()!
encoder.setComputePipelineState(pipeline)
for (slot, buffer) in buffers.enumerated() { encoder.setBuffer(buffer, offset: 0, index: slot) }
if numbers[6] > 0 { encoder.setThreadgroupMemoryLength(numbers[6], index: 0) }
encoder.dispatchThreadgroups(
  MTLSize(width: numbers[0], height: numbers[1], depth: numbers[2]),
  threadsPerThreadgroup: MTLSize(width: numbers[3], height: numbers[4], depth: numbers[5]))
encoder.endEncoding()
commands.commit()
commands.waitUntilCompleted()
if let error = commands.error { throw error }

for (file, buffer) in zip(bufferFiles, buffers) {
  try Data(bytes: buffer.contents(), count: buffer.length).write(to: file)
}
