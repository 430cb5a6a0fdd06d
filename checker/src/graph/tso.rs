//! x86-TSO (Owens, Sarkar and Sewell, 2009). A `seq_cst` store is an XCHG, and such a fence an MFENCE.

use super::{Allowed, Choice, events::Events};

pub fn judge(e: &Events, choice: &Choice) -> Option<Allowed> {
    let locked = e.with(|_, event| event.is_locked) | (e.seq_cst() & e.writes);
    let accesses = e.reads | e.writes;
    let kept =
        e.po.between(accesses, accesses) - e.po.between(e.writes & !locked, e.reads & !locked);
    let fenced = e.po.between(accesses, e.seq_cst() & e.fences).then(&e.po);
    let order = (choice.rf - e.po) | choice.co | choice.fr() | kept | fenced;
    order.is_acyclic().then_some(Allowed {
        co: choice.co,
        is_racy: false,
    })
}
