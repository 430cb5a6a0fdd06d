//! An LLVM module that was given as input. Its errors go to an MLIR context's handlers.
#![allow(unsafe_code)]

use super::{
    FindGroup,
    combining::{self, Kernel, Orders},
    loops,
    program::LlvmProgram,
    requests,
    sites::{self, SiteFacts},
    vendor_atomics,
};
use crate::{
    Provenance,
    module::{LlvmValue, Module, ffi::c_string},
    output::{Output, Platform},
};
use llvm_sys::prelude::*;
use melior::{Context, ir};
use mlir_atomics_conversions::{
    analysis::KernelAnalysis,
    combine::outlined::UpdateFacts,
    import::loops::RAISED,
    order_dependent::unread_atomic,
    setup::{Registry, TargetRequest},
};
use mlir_atomics_ir::{Location, Op, Reported, report_all};
use mlir_sys::{MlirContext, MlirLocation, MlirModule, MlirStringRef};
use std::{
    collections::{HashMap, HashSet},
    ffi::{c_char, c_void},
    ptr::null_mut,
};

unsafe extern "C" {
    fn atomicsInputParse(
        diagnostics: MlirContext,
        context: LLVMContextRef,
        name: MlirStringRef,
        bytes: MlirStringRef,
        parsed: *mut LLVMModuleRef,
    ) -> *mut c_void;
    fn atomicsInputDestroy(input: *mut c_void);
    fn atomicsInputKeepMetadata(
        input: *mut c_void,
        metadata: *const c_char,
        attribute: *const c_char,
    );
    fn atomicsInputPlace(input: *mut c_void, instruction: LlvmValue) -> MlirLocation;
    fn atomicsInputSharePlace(input: *mut c_void, from: LlvmValue, to: LlvmValue);
    fn atomicsInputVisitPlaces(
        input: *mut c_void,
        visit: unsafe extern "C" fn(MlirLocation, *mut c_void),
        data: *mut c_void,
    );
    fn atomicsInputImport(input: *mut c_void) -> MlirModule;
    fn atomicsInputOutline(
        input: *mut c_void,
        atomic: LlvmValue,
        group: *const LlvmValue,
        count: usize,
    ) -> LlvmValue;
    fn atomicsInputImportHelpers(input: *mut c_void) -> MlirModule;
    fn atomicsInputRetarget(
        input: *mut c_void,
        triple: *const c_char,
        layout: *const c_char,
        has_back_end: bool,
    ) -> bool;
    fn atomicsInputLink(input: *mut c_void, lowered: LLVMModuleRef) -> bool;
    fn atomicsInputAddHelper(input: *mut c_void, helper: LlvmValue, place: MlirLocation);
    fn atomicsInputInline(input: *mut c_void, layout: *const c_char) -> bool;
    fn atomicsInputPadGlobals(input: *mut c_void, space: u32);
}

/// What the glue remembers about the module.
struct State(*mut c_void);

impl Drop for State {
    fn drop(&mut self) {
        unsafe { atomicsInputDestroy(self.0) }
    }
}

/// A verified module.
pub struct Input<'c> {
    // It refers to the module, so it is dropped first.
    state: State,
    module: Module,
    context: &'c Context,
    name: String,
    registry: Registry,
    /// Those whose updates may be combined, once the atomics are outlined.
    kernels: Vec<Kernel>,
    /// The exchanges that stand for raised loops.
    raised: HashSet<LlvmValue>,
    /// Whether the helpers must say which of them share a memory.
    traces_memories: bool,
}

/// A module in which calls of helpers stand for the atomics.
pub struct Outlined<'c>(Input<'c>);

impl<'c> Input<'c> {
    /// Reads text or bitcode.
    pub fn parse(
        context: &'c Context,
        name: &[u8],
        bytes: &[u8],
        registry: Registry,
    ) -> Result<Self, Reported> {
        let mut input = Self {
            state: State(null_mut()),
            module: Module::empty(),
            context,
            name: String::from_utf8_lossy(name).into(),
            registry,
            kernels: Vec::new(),
            raised: HashSet::new(),
            traces_memories: false,
        };
        let [name, bytes] = [name, bytes].map(|bytes| MlirStringRef {
            data: bytes.as_ptr().cast(),
            length: bytes.len(),
        });
        let (llvm, mut raw) = (input.module.context, null_mut());
        input.state.0 = input.attempt(|_| unsafe {
            let state = atomicsInputParse(context.to_raw(), llvm, name, bytes, &mut raw);
            (!state.is_null()).then_some(state)
        })?;
        input.module.raw = raw;
        for dialect in registry.upstream_dialects() {
            dialect.load_dialect(context);
        }
        let promises = (registry.promise_tags()).map(|tag| [tag.metadata, tag.attribute]);
        let flushes = (registry.families.iter()).filter_map(|family| family.vendor.flush_tag);
        for names in promises.chain(flushes.map(<[_; 2]>::from)) {
            let [metadata, attribute] = names.map(c_string);
            unsafe {
                atomicsInputKeepMetadata(input.state.0, metadata.as_ptr(), attribute.as_ptr())
            };
        }
        Ok(input)
    }

    /// All of the module in MLIR, without its debug info. It is not yet verified.
    pub fn import(mut self) -> Result<ir::Module<'c>, Reported> {
        self.attempt(|state| unsafe { ir::Module::from_option_raw(atomicsInputImport(state)) })
    }

    /// Warns of each call that looks atomic, but that `outline` leaves behind.
    pub fn warn_of_unread_atomics(&self) {
        for (place, warning) in self.unread_atomics() {
            place.emit_warning(&warning);
        }
    }

    /// The part of `--deny=order-dependent` that needs the whole module. It comes before `outline`.
    pub fn prepare_order_check(&mut self) -> Result<(), Reported> {
        self.traces_memories = true;
        let unread = self.unread_atomics().into_iter();
        report_all::<()>(unread.map(|(place, _)| Err(unread_atomic(place)))).map(drop)
    }

    fn unread_atomics(&self) -> Vec<(Location, String)> {
        let (vendors, functions) = (self.registry.vendors(), self.module.definitions());
        let unread = |call| {
            let warning = vendor_atomics::read(&vendors, call)?.err()?;
            let place = unsafe { Location::from_raw(atomicsInputPlace(self.state.0, call)) };
            Some((place?, warning))
        };
        let calls = functions.into_iter().flat_map(LlvmValue::instructions);
        calls.filter_map(unread).collect()
    }

    /// Makes each compare-exchange loop that is one update a single atomic, for `outline` to move.
    pub fn raise_loops(&mut self, warns_of_others: bool) {
        let state = self.state.0;
        let warn = |exchange, warning: &str| {
            let place = unsafe { Location::from_raw(atomicsInputPlace(state, exchange)) };
            (place.filter(|_| warns_of_others)).inspect(|place| place.emit_warning(warning));
        };
        let moved = |from, to| unsafe { atomicsInputSharePlace(state, from, to) };
        self.raised = loops::raise(&mut self.module, &self.registry.vendors(), warn, moved);
    }

    /// Moves each atomic to a helper function, and gives the helpers in MLIR, not yet verified.
    pub fn outline(
        mut self,
        finders: &[FindGroup],
    ) -> Result<(Outlined<'c>, ir::Module<'c>), Reported> {
        let mut sites = sites::find(&self.module, self.registry, finders);
        for site in (sites.iter_mut()).filter(|site| self.raised.contains(&site.atomic)) {
            site.group = loops::group(site.atomic);
        }
        let state = self.state.0;
        let place = |instruction| unsafe {
            Location::from_raw(atomicsInputPlace(state, instruction))
                .expect("the file is the last resort")
        };
        let program = LlvmProgram::new(&self.module, self.registry.vendors(), &place);
        let requests = requests::of(&self.module, |function| program.is_kernel(function));
        // This depends on the other atomics, so it is judged while they are all in place.
        let whole = KernelAnalysis::new(program);
        let verdicts = Vec::from_iter(
            sites
                .iter()
                .map(|site| whole.reduction_obstacle(site.atomic)),
        );
        let places = (self.traces_memories).then(|| sites::whereabouts(&whole, &sites));
        let updates = sites.iter().zip(&verdicts).filter(|(_, it)| it.is_none());
        let (kernels, updates) = combining::survey(&self.module, &whole, updates.map(|it| it.0));
        self.kernels = kernels;

        let mut functions = Vec::with_capacity(sites.len());
        self.attempt(|state| {
            for site in &sites {
                functions.push(unsafe {
                    atomicsInputOutline(state, site.atomic, site.group.as_ptr(), site.group.len())
                });
            }
            Some(())
        })?;

        let mut analysis = self.analysis(&place);
        let mut facts = HashMap::new();
        for ((site, helper), verdict) in sites.iter().zip(functions).zip(verdicts) {
            let mut own = SiteFacts::new(&mut analysis, site, helper, verdict);
            own.whereabouts = places
                .as_ref()
                .and_then(|all| all.get(&site.atomic).copied());
            let is_raised = self.raised.contains(&site.atomic);
            facts.insert(
                own.helper.clone(),
                (own, updates.get(&site.atomic), is_raised),
            );
        }

        let helpers = self.attempt(|state| unsafe {
            ir::Module::from_option_raw(atomicsInputImportHelpers(state))
        })?;
        TargetRequest::attach(&requests, Op::of_module(&helpers));
        for function in Op::of_module(&helpers).children() {
            if let Some((facts, update, is_raised)) = function
                .string_attr("sym_name")
                .and_then(|name| facts.get(&name))
            {
                facts.attach(function);
                update.inspect(|update| UpdateFacts::attach(update, function));
                for exchange in function.collect(|op| *is_raised && op.name() == "llvm.cmpxchg") {
                    exchange.set_attr(RAISED, function.context().unit_attr());
                }
            }
        }
        Ok((Outlined(self), helpers))
    }

    fn analysis<'a>(
        &'a self,
        place: &'a dyn Fn(LlvmValue) -> Location,
    ) -> KernelAnalysis<LlvmProgram<'a>> {
        KernelAnalysis::new(LlvmProgram::new(
            &self.module,
            self.registry.vendors(),
            place,
        ))
    }

    /// Runs a step of the glue, which gives `None` after a diagnostic.
    fn attempt<T>(
        &mut self,
        mut step: impl FnMut(*mut c_void) -> Option<T>,
    ) -> Result<T, Reported> {
        let (state, mut result) = (self.state.0, None);
        if let Err(reason) = unsafe { self.module.attempt(|| result = step(state)) } {
            // After a crash, the state is leaked with the module.
            self.state.0 = null_mut();
            let file = ir::Module::new(ir::Location::new(self.context, &self.name, 1, 1));
            return Err(Op::of_module(&file).error(reason).into());
        }
        result.ok_or(Reported)
    }
}

impl Outlined<'_> {
    /// Gives the module the platform's triple and layout, unless its own are of that architecture.
    pub(crate) fn retarget(&mut self, platform: &Platform, layout: &str) -> Result<(), Reported> {
        let [triple, layout] = [&platform.triple, layout].map(c_string);
        let has_back_end = platform.foreign_layout.is_none();
        self.0.attempt(|state| unsafe {
            atomicsInputRetarget(state, triple.as_ptr(), layout.as_ptr(), has_back_end)
                .then_some(())
        })
    }

    /// Pads the globals in `space` to whole words, if any atomic is narrower than one.
    pub(crate) fn pad_globals(&mut self, space: u32) {
        unsafe { atomicsInputPadGlobals(self.0.state.0, space) }
    }

    /// Gives the helpers their lowered bodies.
    pub(crate) fn link(&mut self, helpers: Module) -> Result<(), Reported> {
        (self.0).attempt(|state| unsafe { atomicsInputLink(state, helpers.raw).then_some(()) })
    }

    /// Has the kernels call the helpers that `--combine-updates` added.
    pub(crate) fn combine(&mut self, orders: &Orders, output: &dyn Output) -> Result<(), Reported> {
        let input = &mut self.0;
        combining::place(&mut input.module, &input.kernels, orders, output)?;
        for (name, place) in orders.helpers() {
            if let Some(helper) = input.module.named_function(&name) {
                unsafe { atomicsInputAddHelper(input.state.0, helper, place.to_raw()) }
            }
        }
        Ok(())
    }

    /// Puts the body of each lowered helper where it is called.
    pub(crate) fn inline(
        mut self,
        layout: &str,
        file: Location,
    ) -> Result<(Module, Provenance), Reported> {
        unsafe extern "C" fn push(place: MlirLocation, places: *mut c_void) {
            unsafe { (*places.cast::<Vec<Location>>()).extend(Location::from_raw(place)) }
        }
        let layout = c_string(layout);
        (self.0)
            .attempt(|state| unsafe { atomicsInputInline(state, layout.as_ptr()).then_some(()) })?;
        let (module, registry) = (&mut self.0.module, self.0.registry);
        for declared in module.declarations() {
            if registry.is_atomic_intrinsic(&declared.name) && !module.is_called(&declared.name) {
                module.erase_with_calls(&declared.name);
            }
        }
        let mut places = Vec::<Location>::new();
        unsafe { atomicsInputVisitPlaces(self.0.state.0, push, (&raw mut places).cast()) };
        let Input { state, module, .. } = self.0;
        drop(state);
        let provenance = Provenance::of_input(&module, places, file);
        Ok((module, provenance))
    }
}
