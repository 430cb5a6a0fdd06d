mod backend;

struct Amdgpu {
    chip: &'static str,
}
