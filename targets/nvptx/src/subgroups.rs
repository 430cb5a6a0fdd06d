//! What the `gpu` dialect's shuffles and reductions are built from.

use crate::Nvptx;
use mlir_atomics_ir::{Error, Value};
use mlir_atomics_llvm::lower::subgroups::{Direction, Site, Source, Subgroup, WordReduction};

pub const WARP_SIZE: u32 = 32;

impl Subgroup for Nvptx {
    fn lanes(&self) -> u32 {
        WARP_SIZE
    }

    /// Lanes that took different branches need not have met again. A vote waits for them.
    fn active_lanes(&self, site: &Site) -> Result<Value, Error> {
        Ok(match site.is_uniform {
            true => {
                let operands = [site.lane_set(u64::MAX), site.b.bool(true)];
                call(site, "vote.ballot.sync", &operands)
            }
            false => call(site, "activemask", &[]),
        })
    }

    fn names_members(&self) -> bool {
        true
    }

    fn read(&self, site: &Site, word: Value, source: Source) -> Result<Value, Error> {
        let (members, last) = (site.members(), WARP_SIZE - 1);
        let (mode, lane, bound) = match source {
            Source::Lane(lane) | Source::CommonLane(lane) => ("idx", lane, last),
            Source::FirstActive => ("idx", site.first_of(members), last),
            Source::Relative(Direction::Xor, distance) => ("bfly", site.word(distance), last),
            Source::Relative(Direction::Down, distance) => ("down", site.word(distance), last),
            Source::Relative(Direction::Up, distance) => ("up", site.word(distance), 0),
        };
        let operands = [members, word, lane, site.word(bound)];
        Ok(call(site, &format!("shfl.sync.{mode}.i32"), &operands))
    }

    fn has_reduction(&self, reduction: WordReduction) -> bool {
        self.sm >= 80 && redux_name(reduction).is_some()
    }

    fn reduce(&self, site: &Site, reduction: WordReduction, word: Value) -> Result<Value, Error> {
        let name = redux_name(reduction).ok_or_else(|| site.error("PTX lacks this reduction"))?;
        let operands = [word, site.members()];
        Ok(call(site, &format!("redux.sync.{name}"), &operands))
    }
}

fn redux_name(reduction: WordReduction) -> Option<&'static str> {
    use WordReduction::*;
    Some(match reduction {
        Add => "add",
        And => "and",
        Or => "or",
        Xor => "xor",
        SignedMin => "min",
        SignedMax => "max",
        UnsignedMin => "umin",
        UnsignedMax => "umax",
        Multiply | FloatAdd | FloatMultiply => return None,
    })
}

fn call(site: &Site, name: &str, operands: &[Value]) -> Value {
    let word = Some(site.b.context().int_type(32));
    (site.b).intrinsic(&format!("llvm.nvvm.{name}"), operands, word)[0]
}
