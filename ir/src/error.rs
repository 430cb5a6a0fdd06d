use crate::{Location, Op};

/// What is wrong with the input, and where. The message names the cause and the way out.
#[derive(Clone, Debug)]
pub struct Error {
    pub location: Location,
    pub message: String,
}

/// The failure has been reported through the context's diagnostics.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

impl Op {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            location: self.location(),
            message: message.into(),
        }
    }
}

/// `?` reports an error on its way out of a pass.
impl From<Error> for Reported {
    fn from(error: Error) -> Self {
        error.location.emit_error(&error.message);
        Reported
    }
}

/// Gathers the values, or reports every error and not only the first.
pub fn report_all<T>(
    results: impl IntoIterator<Item = Result<T, Error>>,
) -> Result<Vec<T>, Reported> {
    let reported: Vec<_> = (results.into_iter())
        .map(|result| result.map_err(Reported::from))
        .collect();
    reported.into_iter().collect()
}
