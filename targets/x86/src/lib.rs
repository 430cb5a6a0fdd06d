mod backend;

struct X86 {
    cpu: String,
}
