mod backend;
mod version;

use version::Metal;
