//! A tree of caches: level 0 has one for each workgroup, level 1 one for each device, if the
//! machine has that level, and the top is memory.
//!
//! No line is ever absent. Dropping a clean line and filling it again at any time is the same as
//! refreshing it from its parent at any time, and has fewer states.

use crate::program::{Test, Word};
use indexmap::IndexSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line {
    pub value: Word,
    pub is_dirty: bool,
}

pub struct Caches {
    locations: usize,
    /// Each cache's name, and its parent. Parents come first, and memory is cache 0.
    caches: Vec<(String, usize)>,
    /// Each thread's caches, from level 0 up to memory.
    pub paths: Vec<Vec<usize>>,
}

impl Caches {
    pub fn new(test: &Test, has_device_level: bool) -> Self {
        let mut caches = IndexSet::from([("memory".to_owned(), 0)]);
        let path = |thread: &crate::program::Thread| {
            let [_, workgroup, cluster, device] = thread.place.0;
            let shared =
                has_device_level.then(|| caches.insert_full((format!("device {device}"), 0)).0);
            let own = caches
                .insert_full((
                    format!("workgroup {device}.{cluster}.{workgroup}"),
                    shared.unwrap_or(0),
                ))
                .0;
            [own].into_iter().chain(shared).chain([0]).collect()
        };
        let paths = test.threads.iter().map(path).collect();
        Self {
            locations: test.locations.len(),
            caches: caches.into_iter().collect(),
            paths,
        }
    }

    pub fn start(&self, test: &Test) -> Vec<Line> {
        let lines = test.locations.iter().map(|&(_, value)| Line {
            value,
            is_dirty: false,
        });
        lines
            .cycle()
            .take(self.caches.len() * self.locations)
            .collect()
    }

    pub fn line(&self, cache: usize, location: usize) -> usize {
        cache * self.locations + location
    }

    /// The cache and the location of a line.
    pub fn place(&self, line: usize) -> (usize, usize) {
        (line / self.locations, line % self.locations)
    }

    pub fn name(&self, cache: usize) -> &str {
        &self.caches[cache].0
    }

    /// The lines that are not memory's, parents first.
    pub fn cached_lines(&self) -> std::ops::Range<usize> {
        self.locations..self.caches.len() * self.locations
    }

    pub fn parent(&self, line: usize) -> usize {
        let (cache, location) = self.place(line);
        self.line(self.caches[cache].1, location)
    }

    pub fn write(&self, lines: &mut [Line], line: usize, value: Word) {
        lines[line] = Line {
            value,
            is_dirty: self.cached_lines().contains(&line),
        };
    }

    pub fn write_back(&self, lines: &mut [Line], line: usize) {
        if std::mem::take(&mut lines[line].is_dirty) {
            self.write(lines, self.parent(line), lines[line].value);
        }
    }

    pub fn refresh(&self, lines: &mut [Line], line: usize) {
        if !lines[line].is_dirty {
            lines[line].value = lines[self.parent(line)].value;
        }
    }

    /// A thread's copies of a location below a level, from level 0 up.
    pub fn below(
        &self,
        thread: usize,
        location: usize,
        level: usize,
    ) -> impl DoubleEndedIterator<Item = usize> {
        self.paths[thread][..level]
            .iter()
            .map(move |&cache| self.line(cache, location))
    }
}
