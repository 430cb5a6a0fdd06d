// Notes and data on a diagnostic, which MLIR's C API lacks. src/diagnostic.rs declares these.
#include "mlir/CAPI/Diagnostics.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;

extern "C" {
void atomicsEmitWithNotes(MlirLocation location, bool isError, MlirStringRef message,
                          const MlirStringRef *notes, size_t noteCount, MlirAttribute data) {
  Location place = unwrap(location);
  InFlightDiagnostic diagnostic = isError ? emitError(place) : emitRemark(place);
  diagnostic << Twine(unwrap(message));
  for (MlirStringRef note : ArrayRef(notes, noteCount))
    diagnostic.attachNote() << Twine(unwrap(note));
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(unwrap(data));
}

/// An array, which is empty if the diagnostic has no data.
MlirAttribute atomicsDiagnosticData(MlirDiagnostic raw) {
  Diagnostic &diagnostic = unwrap(raw);
  for (const DiagnosticArgument &item : diagnostic.getMetadata())
    if (item.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Attribute &&
        isa<ArrayAttr>(item.getAsAttribute()))
      return wrap(item.getAsAttribute());
  return wrap(ArrayAttr::get(diagnostic.getLocation().getContext(), {}));
}
}
