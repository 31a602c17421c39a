//! Holds one value of each type, which lets the kernel keep a feature's data without naming its type. Copies share
//! their values until one is changed, so a change to a copy never shows in the original.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct TypeMap(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl TypeMap {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find(|(kind, _)| *kind == TypeId::of::<T>())?.1.downcast_ref()
    }

    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.retain(|(kind, _)| *kind != TypeId::of::<T>());
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    /// A value that is not there yet starts as its default.
    pub fn update<T: Any + Clone + Default + Send + Sync, R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        let place = self.0.iter().position(|(kind, _)| *kind == TypeId::of::<T>());
        let mut value: Arc<T> = place.and_then(|place| self.0.swap_remove(place).1.downcast().ok()).unwrap_or_default();
        let result = change(Arc::make_mut(&mut value));
        self.0.push((TypeId::of::<T>(), value));
        result
    }
}
