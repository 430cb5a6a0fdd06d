mod backend;

struct Nvptx {
    sm: u32,
}
