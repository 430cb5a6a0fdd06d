//! The typed views and builders of `mlir_atomics::ods`.

use mlir_atomics::{
    melior::{
        Error,
        ir::{
            Attribute, Block, Location, Operation, Region, RegionLike, Type, Value, ValueLike,
            attribute::{
                ArrayAttribute, DenseI32ArrayAttribute, IntegerAttribute, StringAttribute,
            },
            block::BlockLike,
            operation::{OperationLike, OperationMutLike},
        },
    },
    ods::{
        atomic::{self, AtomicDialectOperation},
        mem::{self, MemDialectOperation},
    },
};
use std::fmt::{Debug, Display};

// Neither match has a wildcard: a new op would break a user's match too.
fn atomic_name(op: &AtomicDialectOperation) -> &'static str {
    match op {
        AtomicDialectOperation::Modify(_) => "atomic.modify",
        AtomicDialectOperation::Yield(_) => "atomic.yield",
    }
}

fn mem_name(op: &MemDialectOperation) -> &'static str {
    match op {
        MemDialectOperation::Load(_) => "mem.load",
        MemDialectOperation::Store(_) => "mem.store",
        MemDialectOperation::Rmw(_) => "mem.rmw",
        MemDialectOperation::Cmpxchg(_) => "mem.cmpxchg",
        MemDialectOperation::Update(_) => "mem.update",
        MemDialectOperation::Yield(_) => "mem.yield",
        MemDialectOperation::Fence(_) => "mem.fence",
        MemDialectOperation::Word(_) => "mem.word",
        MemDialectOperation::Piece(_) => "mem.piece",
        MemDialectOperation::AddressBits(_) => "mem.address_bits",
        MemDialectOperation::LaneId(_) => "mem.lane_id",
        MemDialectOperation::ActiveLanes(_) => "mem.active_lanes",
        MemDialectOperation::Ballot(_) => "mem.ballot",
        MemDialectOperation::Shuffle(_) => "mem.shuffle",
        MemDialectOperation::ShuffleUp(_) => "mem.shuffle_up",
        MemDialectOperation::SyncLanes(_) => "mem.sync_lanes",
    }
}

fn is_value<T: Clone + Debug + Eq>(_: &T) {}
fn is_printable_value<T: Clone + Debug + Display + Eq>(_: &T) {}

#[test]
fn every_op_has_its_builder_and_accessors() -> Result<(), Error> {
    let context = &mlir_atomics::context();
    context.load_all_available_dialects();
    let here = Location::unknown(context);
    let [int, long, bit, index, memref] =
        ["i32", "i64", "i1", "index", "memref<?xi32>"].map(|ty| Type::parse(context, ty).unwrap());

    // Each part has its accessor's name, and differs from the others so that a mix-up shows.
    let types = [memref, index, bit, bit, bit, int, int, int, int];
    let block = Block::new(&types.map(|ty| (ty, here)));
    let [
        base,
        position,
        mask,
        condition,
        vote,
        value,
        expected,
        lane,
        distance,
    ] = std::array::from_fn(|number| Value::from(block.argument(number).unwrap()));
    let [kind, failure_ordering, ordering, scope] =
        [0, 1, 4, 5].map(|number| Attribute::from(IntegerAttribute::new(int, number)));
    let [per_element, is_volatile, seed, weak] = [Attribute::unit(context); 4];
    let (alignment, bytes) = (
        IntegerAttribute::new(long, 8),
        IntegerAttribute::new(int, 4),
    );
    let promises = ArrayAttribute::new(context, &[StringAttribute::new(context, "no_nan").into()]);
    let body = || {
        let region = Region::new();
        region.append_block(Block::new(&[(int, here)]));
        region
    };

    /// Makes an op with its function and with its builder, and reads each part back.
    macro_rules! check {
        (
            $dialect:ident::{$function:ident, $Op:ident, $Builder:ident} in $Enum:ident::$Variant:ident, $name_of:ident
            $(; results $($result:ident: $ty:ident),+)?
            $(; masked $masked_base:ident $masked_indices:ident $mask:ident)?
            $(; address $base:ident $indices:ident)?
            $(; operands $($operand:ident)+)?
            $(; optional_operand $optional_operand:ident)?
            $(; region $region:ident)?
            $(; attributes $($attribute:ident $set:ident),+)?
            $(; optional $($optional:ident $set_optional:ident $remove:ident),+)?
        ) => {{
            let plain: $dialect::$Op = $dialect::$function(
                context,
                $($($ty,)+)?
                $($masked_base, &[position],)?
                $($base, &[position],)?
                $($($operand,)+)?
                $($region(),)?
                $($($attribute,)+)?
                here,
            );
            is_value(&plain);
            let any = $Enum::from(plain);
            is_printable_value(&any);
            assert_eq!($name_of(&any), $dialect::$Op::name());
            assert!(matches!(any, $Enum::$Variant(_)));

            let [_, builder] = [$dialect::$Op::builder(context, here), $dialect::$Builder::new(context, here)];
            let built: $dialect::$Op = builder
                $($(.$result($ty))+)?
                $(.$masked_base($masked_base).$masked_indices(&[position]).$mask($mask))?
                $(.$base($base).$indices(&[position]))?
                $($(.$operand($operand))+)?
                $(.$optional_operand($optional_operand))?
                $(.$region($region()))?
                $($(.$attribute($attribute))+)?
                $($(.$optional($optional))+)?
                .build();
            #[allow(unused_mut)]
            let mut op = $dialect::$Op::try_from(Operation::from(built))?;
            $(
                // melior's builders leave the sizes of the operand groups to the caller.
                let mut generic = Operation::from(op);
                let sizes = vec![1; generic.operand_count()];
                generic.set_attribute("operandSegmentSizes", DenseI32ArrayAttribute::new(context, &sizes).into());
                op = generic.try_into()?;
                assert_eq!((op.$masked_base()?, op.$mask()?), ($masked_base, $mask));
                assert!(op.$masked_indices()?.eq([position]));
            )?
            $(
                assert_eq!(op.$base()?, $base);
                assert!(op.$indices().eq([position]));
            )?
            $($(assert_eq!(op.$result()?.r#type(), $ty);)+)?
            $($(assert_eq!(op.$operand()?, $operand);)+)?
            $(assert_eq!(op.$optional_operand()?, $optional_operand);)?
            $(assert!(op.$region()?.first_block().is_some());)?
            $($(
                assert_eq!(Attribute::from(op.$attribute()?), Attribute::from($attribute));
                op.$set(op.$attribute()?);
            )+)?
            $($(
                let found = op.$optional()?;
                op.$remove()?;
                assert!(op.$optional().is_err());
                op.$set_optional(found);
                assert_eq!(Attribute::from(op.$optional()?), Attribute::from($optional));
            )+)?
            let any = $Enum::try_new(op.as_operation().clone()).unwrap();
            assert_eq!($name_of(&any), $dialect::$Op::name());
            assert_eq!(any.to_string(), any.as_operation().to_string());
        }};
    }

    /// A `mem` op, and an access among those, with the parts that all accesses share.
    macro_rules! check_mem {
        ($names:tt $Variant:ident $($parts:tt)*) => {
            check!(mem::$names in MemDialectOperation::$Variant, mem_name $($parts)*)
        };
    }
    macro_rules! check_access {
        ($names:tt $Variant:ident, [$($results:tt)*], [$($inputs:tt)*], [$($required:tt)*], [$($optional:tt)*]) => {
            check_mem!($names $Variant $($results)*; masked base indices mask $($inputs)*;
                attributes ordering set_ordering, scope set_scope $($required)*;
                optional per_element set_per_element remove_per_element,
                    promises set_promises remove_promises,
                    is_volatile set_is_volatile remove_is_volatile,
                    alignment set_alignment remove_alignment $($optional)*)
        };
    }

    check!(atomic::{modify, ModifyOperation, ModifyOperationBuilder}
        in AtomicDialectOperation::Modify, atomic_name;
        results old: int, updated: long; masked base indices mask; region body;
        attributes ordering set_ordering, scope set_scope;
        optional per_element set_per_element remove_per_element, promises set_promises remove_promises);
    check!(atomic::{r#yield, YieldOperation, YieldOperationBuilder}
        in AtomicDialectOperation::Yield, atomic_name; operands value; optional_operand condition);

    check_access!({load, LoadOperation, LoadOperationBuilder} Load,
        [; results old: int], [], [], [, seed set_seed remove_seed]);
    check_access!({store, StoreOperation, StoreOperationBuilder} Store, [], [; operands value], [], []);
    check_access!({rmw, RmwOperation, RmwOperationBuilder} Rmw,
        [; results old: int], [; operands value], [, kind set_kind], []);
    check_access!({cmpxchg, CmpxchgOperation, CmpxchgOperationBuilder} Cmpxchg,
        [; results old: int, ok: bit], [; operands expected value],
        [, failure_ordering set_failure_ordering], [, weak set_weak remove_weak]);
    check_access!({update, UpdateOperation, UpdateOperationBuilder} Update,
        [; results old: int, updated: long], [; region body], [], []);

    check_mem!({r#yield, YieldOperation, YieldOperationBuilder} Yield;
        operands value; optional_operand condition);
    check_mem!({fence, FenceOperation, FenceOperationBuilder} Fence;
        attributes ordering set_ordering, scope set_scope);
    check_mem!({word, WordOperation, WordOperationBuilder} Word;
        results word: memref, offset: int; address base indices);
    check_mem!({piece, PieceOperation, PieceOperationBuilder} Piece;
        results piece: memref; address base indices; attributes bytes set_bytes);
    check_mem!({address_bits, AddressBitsOperation, AddressBitsOperationBuilder} AddressBits;
        results low_bits: int; address base indices);
    check_mem!({lane_id, LaneIdOperation, LaneIdOperationBuilder} LaneId; results lane: int);
    check_mem!({active_lanes, ActiveLanesOperation, ActiveLanesOperationBuilder} ActiveLanes;
        results lanes: int);
    check_mem!({ballot, BallotOperation, BallotOperationBuilder} Ballot; results lanes: int; operands vote);
    check_mem!({shuffle, ShuffleOperation, ShuffleOperationBuilder} Shuffle;
        results theirs: int; operands value lane);
    check_mem!({shuffle_up, ShuffleUpOperation, ShuffleUpOperationBuilder} ShuffleUp;
        results theirs: int; operands value distance);
    check_mem!({sync_lanes, SyncLanesOperation, SyncLanesOperationBuilder} SyncLanes);

    let other = || Operation::from(mem::sync_lanes(context, here));
    assert!(AtomicDialectOperation::try_new(other()).is_err());
    assert!(mem::LoadOperation::try_from(other()).is_err());
    Ok(())
}
