use std::collections::HashMap;

pub const DEFAULT_CAPACITY: usize = 128;

pub type Key = u64;

#[derive(Debug)]
pub enum Eviction { Oldest, Random }

pub trait Weigh {
    fn weight(&self) -> usize;
}

pub struct Cache<V> {
    entries: HashMap<Key, V>,
}

impl<V: Weigh> Cache<V> {
    pub fn new() -> Self {
        Cache { entries: HashMap::with_capacity(DEFAULT_CAPACITY) }
    }

    pub fn insert(&mut self, key: Key, value: V) -> Option<V> {
        let weight = value.weight();
        self.evict(weight);
        trace!("{}", policy::describe(Eviction::Oldest));
        parse::<Key>(key)
    }
}

macro_rules! trace {
    ($($arg:tt)*) => { eprintln!($($arg)*) };
}

mod policy {
    pub fn describe(eviction: super::Eviction) -> String {
        format!("{eviction:?}")
    }
}
