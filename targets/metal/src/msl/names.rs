//! Makes valid, distinct identifiers of users' names.

use mlir_atomics_ir::NameSet;
use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

/// C++'s and Metal's keywords, the types in scope everywhere, and the names that we write.
static RESERVED: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "alignas alignof and and_eq asm auto bitand bitor break case catch char{8,16,32}_t class \
         co_{await,return,yield} compl concept const const_cast consteval constexpr constinit \
         continue decltype default defined delete do dynamic_cast else enum explicit export extern \
         false for friend goto if inline main mutable namespace new noexcept not not_eq nullptr \
         operator or or_eq private protected public register reinterpret_cast requires restrict \
         return signed sizeof static static_{assert,cast} struct switch template this thread_local \
         throw true try typedef typeid typename typeof union unsigned using virtual void volatile \
         wchar_t while xor xor_eq \
         kernel vertex fragment device constant thread threadgroup threadgroup_imageblock ray_data \
         object_data coherent metal std precise fast assert offsetof vec matrix array access \
         sampler atomic mem_flags simd_vote uniform size_t ptrdiff_t {,u}intptr_t \
         {,u}int{8,16,32,64}_t {,packed_}{bool,char,uchar,short,ushort,int,uint,long,ulong}{,2,3,4} \
         {,packed_}{half,bfloat,float,double}{,2,3,4,8,16} {half,float}{2,3,4}x{2,3,4} \
         atomic_{bool,int,uint,ulong,float,thread_fence} \
         atomic_{load,store,exchange,compare_exchange_weak,min,max}_explicit \
         atomic_fetch_{add,sub,min,max,and,or,xor}_explicit \
         memory_order{,_relaxed,_acquire,_release,_acq_rel,_seq_cst} \
         thread_scope{,_thread,_simdgroup,_threadgroup,_device} {thread,simd}group_barrier \
         as_type {,f}{min,max,abs} clz ctz popcount reverse_bits mulhi floor ceil rint round trunc \
         {,a}{sin,cos,tan}{,h} atan2 {exp,log}{,2,10} pow powr {,r}sqrt fmod ldexp nextafter select \
         clamp copysign fma is{nan,inf,finite,normal} signbit \
         simd_{sum,product,min,max,and,or,xor,all,any,ballot,is_first} \
         simd_shuffle{,_xor,_up,_down,_rotate_up,_rotate_down} simd_broadcast{,_first} \
         simd_prefix_{in,ex}clusive_{sum,product} simd_active_threads_mask \
         any_{ushort,uint,ulong,half,float} bf16_to_float float_to_bf16 ieee_{min,max}imum \
         pointer_to NULL NAN INFINITY MAX{FLOAT,HALF,BFLOAT}",
    )
});

/// How the names start of Metal's families of macros, such as `M_PI_F`.
const MACRO_FAMILIES: &str = "M FP HUGE FLT DBL HALF BFLT CHAR SCHAR UCHAR SHRT USHRT INT UINT \
                              LONG ULONG METAL";

fn is_reserved(name: &str) -> bool {
    let is_macro = name.split_once('_').is_some_and(|(start, rest)| {
        !rest.contains(char::is_lowercase) && MACRO_FAMILIES.split(' ').any(|it| it == start)
    });
    is_macro || RESERVED.contains(name)
}

/// C++ reserves the names with two underscores in a row, and global ones that start with one.
fn clean(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let mut text = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    if !text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        text.insert_str(0, if text.is_empty() { "kernel" } else { "kernel_" });
    }
    if name.ends_with('_') {
        text.push('_');
    }
    text
}

#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    /// The last suffix that each name was given.
    suffixes: HashMap<String, usize>,
}

impl Names {
    /// A host finds a kernel by its name, so those that are valid as they are choose first.
    pub fn for_kernels(&mut self, names: &[&str]) -> Vec<String> {
        let is_valid = |name: &str| clean(name) == name && !is_reserved(name);
        let valid = names.iter().filter(|name| is_valid(name));
        self.taken.extend(valid.map(|name| name.to_string()));
        let identifier = |&name: &&str| match clean(name) {
            _ if is_valid(name) => name.into(),
            cleaned if is_reserved(&cleaned) => {
                self.distinct(&format!("{}_kernel", cleaned.trim_end_matches('_')))
            }
            cleaned => self.distinct(&cleaned),
        };
        names.iter().map(identifier).collect()
    }

    /// The prefix keeps a function or a global apart from every name of Metal's and of MLX's.
    pub fn with_prefix(&mut self, prefix: &str, name: &str) -> String {
        let cleaned = clean(&format!("{prefix}_{name}"));
        self.distinct(&cleaned)
    }

    fn distinct(&mut self, wanted: &str) -> String {
        let suffix = self.suffixes.entry(wanted.into()).or_insert(1);
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            *suffix += 1;
            name = format!("{}_{suffix}", wanted.trim_end_matches('_'));
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn kernels_keep_the_names_that_they_can() {
        let given = [
            "a.b", "a_b", "float4", "M_PI_F", "2d", "größe", "*/", "__x", "GEMM", "add_",
        ];
        let chosen = Names::default().for_kernels(&given).join(" ");
        assert_eq!(
            chosen,
            "a_b_2 a_b float4_kernel M_PI_F_kernel kernel_2d gr_e kernel_kernel x GEMM add_"
        );
    }
}
