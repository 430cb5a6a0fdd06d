//! RC11 (Lahav et al., PLDI 2017), and our scoped form of it (after Lustig et al., ASPLOS 2019).

use super::{Allowed, Choice, events::Events, relation::Relation};
use mlir_atomics_dialects::Scope;

pub fn judge(e: &Events, choice: &Choice, is_strict: bool) -> Option<Allowed> {
    let (&Choice { rf, co }, fr) = (choice, choice.fr());
    // PTX allows load buffering, so the scoped model forbids only values from thin air.
    if !(rf | if is_strict { e.po } else { e.dep }).is_acyclic() {
        return None;
    }
    let hb = (e.po | synchronizes_with(e, &rf, is_strict)).closure();
    let eco = (rf | co | fr).closure();
    if !hb.then(&eco.optional()).is_irreflexive()
        || !orders_seq_cst(e, &hb, &eco, co | fr, is_strict)
    {
        return None;
    }
    let running = e.with(|thread, _| thread.is_some());
    let conflicts = e.same_location.between(e.writes & running, running) - e.inclusive;
    Some(Allowed {
        co,
        is_racy: !(conflicts - hb - hb.inverse()).is_empty(),
    })
}

fn synchronizes_with(e: &Events, rf: &Relation, is_strict: bool) -> Relation {
    let (atomic, scoped_rf) = (e.atomic(), *rf & e.inclusive);
    let own = e.only(e.releasing() & e.writes);
    let mut head = own | e.po.between(e.releasing() & e.fences, e.writes & atomic);
    if is_strict {
        head = head
            | own
                .then(&(e.po & e.same_location))
                .between(!0, e.writes & atomic);
    }
    let tail =
        e.only(e.acquiring() & e.reads) | e.po.between(e.reads & atomic, e.acquiring() & e.fences);
    let chain = scoped_rf.then(&e.rmw).closure().optional().then(&scoped_rf);
    head.then(&chain).then(&tail) & e.inclusive
}

fn orders_seq_cst(
    e: &Events,
    hb: &Relation,
    eco: &Relation,
    overwritten: Relation,
    is_strict: bool,
) -> bool {
    let (seq_cst, elsewhere) = (e.seq_cst(), e.po - e.same_location);
    let fences = seq_cst & e.fences;
    if seq_cst == 0 {
        return true;
    }
    let base = e.po | elsewhere.then(hb).then(&elsewhere) | (*hb & e.same_location) | overwritten;
    let (start, end) = (
        e.only(seq_cst) | hb.between(fences, !0),
        e.only(seq_cst) | hb.between(!0, fences),
    );
    let psc = start.then(&base).then(&end) | (*hb | hb.then(eco).then(hb)).between(fences, fences);
    if is_strict {
        return (psc & e.inclusive).is_acyclic();
    }
    // With mixed scopes, real mappings give one order only within each scope instance.
    let mut instances = (0..e.test.threads.len())
        .flat_map(|thread| Scope::ALL.iter().map(move |&scope| (thread, scope)));
    psc.is_acyclic()
        || instances.all(|(thread, scope)| {
            let instance = e.test.instance(thread, scope);
            let covering = e.with(|thread, event| {
                thread.zip(event.mode).is_some_and(|(thread, mode)| {
                    instance >> thread & 1 == 1 && mode.scope >= scope
                })
            });
            psc.between(covering, covering).is_acyclic()
        })
}
