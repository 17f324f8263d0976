//! Typed addresses in the GPU's memories.
//!
//! They are not Rust pointers: those compile to slow generic loads, and the emulator could not check them.

use core::marker::PhantomData;

use super::{WARP, isa, lane};

/// Bytes in a line of the caches.
pub const LINE: usize = 128;

/// The widest value that one instruction moves.
pub type Vector = [u32; 4];

/// A value of 1, 2, 4, 8 or 16 bytes, moved by one instruction at an address that is a multiple of its size.
pub trait Word: Copy {
    /// The value, from the low end of four registers.
    fn from_registers(registers: Vector) -> Self;
    /// The value, at the low end of four registers.
    fn to_registers(self) -> Vector;
}

macro_rules! integer_words {
    ($($integer:ty),*) => {$(
        impl Word for $integer {
            fn from_registers(registers: Vector) -> Self {
                registers[0] as Self
            }

            fn to_registers(self) -> Vector {
                [self.into(), 0, 0, 0]
            }
        }
    )*};
}
integer_words!(u8, u16, u32);

impl Word for [u32; 2] {
    fn from_registers([low, high, ..]: Vector) -> Self {
        [low, high]
    }

    fn to_registers(self) -> Vector {
        [self[0], self[1], 0, 0]
    }
}

impl Word for Vector {
    fn from_registers(registers: Vector) -> Self {
        registers
    }

    fn to_registers(self) -> Vector {
        self
    }
}

macro_rules! address_type {
    ($(#[$doc:meta])* $name:ident($address:ty), $load:ident, $store:ident) => {
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<T>($address, PhantomData<T>);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<T> $name<T> {
            /// The address `index` elements further on.
            pub fn at(self, index: usize) -> Self {
                Self(self.0.wrapping_add((index * size_of::<T>()) as $address), PhantomData)
            }

            /// The same address, for elements of another type.
            pub fn cast<U>(self) -> $name<U> {
                $name(self.0, PhantomData)
            }
        }

        impl<T: Word> $name<T> {
            /// Reads the element here.
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn load(self) -> T {
                T::from_registers(match size_of::<T>() {
                    1 => isa::$load::<1>(self.0),
                    2 => isa::$load::<2>(self.0),
                    4 => isa::$load::<4>(self.0),
                    8 => isa::$load::<8>(self.0),
                    _ => isa::$load::<16>(self.0),
                })
            }

            /// Writes the element here.
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn store(self, value: T) {
                match size_of::<T>() {
                    1 => isa::$store::<1>(self.0, value.to_registers()),
                    2 => isa::$store::<2>(self.0, value.to_registers()),
                    4 => isa::$store::<4>(self.0, value.to_registers()),
                    8 => isa::$store::<8>(self.0, value.to_registers()),
                    _ => isa::$store::<16>(self.0, value.to_registers()),
                }
            }
        }
    };
}

address_type! {
    /// An address in device memory. Loads go through the read-only cache, so a kernel must not load what the same launch
    /// stores; the emulator checks that.
    Global(u64), load_global, store_global
}

address_type! {
    /// An address in the block's shared memory.
    Shared(u32), load_shared, store_shared
}

impl<T> Default for Global<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> Global<T> {
    /// The element at an address that the driver gave out.
    pub fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// The address `count` elements further on, or back.
    pub fn offset(self, count: isize) -> Self {
        Self::new(self.0.wrapping_add_signed((count * size_of::<T>() as isize) as i64))
    }

    /// The same address, with the compiler knowing nothing about it. In a loop, the addresses that are derived from it
    /// then take no registers from one turn to the next.
    pub fn opaque(self) -> Self {
        Self::new(u64::from(isa::opaque((self.0 >> 32) as u32)) << 32 | u64::from(isa::opaque(self.0 as u32)))
    }

    /// The address, for the driver.
    pub fn address(self) -> u64 {
        self.0
    }
}

impl<T: Word> Global<T> {
    /// Reads `N` elements from here on.
    pub fn load_array<const N: usize>(self) -> [T; N] {
        core::array::from_fn(|index| self.at(index).load())
    }

    /// Writes `values` from here on.
    pub fn store_array<const N: usize>(self, values: [T; N]) {
        for index in 0..N {
            self.at(index).store(values[index]);
        }
    }
}

impl Global<u32> {
    /// Reads a word of which only some bytes are data. Every allocation is of whole words, so it lies within one.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load_padded(self) -> u32 {
        isa::load_padded(self.0)
    }
}

impl Global<[u32; 2]> {
    /// Adds to the 64-bit number here, low word first, which other threads may do at the same time.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn accumulate(self, [low, high]: [u32; 2]) {
        isa::add_global(self.0, u64::from(high) << 32 | u64::from(low));
    }
}

impl Global<u8> {
    /// Sets `bits` in the byte here, which other threads may do at the same time. Its whole word must be initialised.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn set_bits(self, bits: u8) {
        isa::or_global(self.0 & !3, u32::from(bits) << (8 * (self.0 & 3)));
    }

    /// Starts to fetch the line that holds this byte into the L2 cache.
    pub fn prefetch_line(self) {
        isa::prefetch(self.0);
    }

    /// Has the warp start to fetch `bytes` bytes into the L2 cache.
    pub fn prefetch(self, bytes: usize) {
        for round in 0..bytes.div_ceil(WARP * LINE) {
            let offset = (round * WARP + lane()) * LINE;
            if offset < bytes {
                self.at(offset).prefetch_line();
            }
        }
    }
}

impl<T> Shared<T> {
    /// The address `count` elements further on, or back.
    pub fn offset(self, count: isize) -> Self {
        Self(self.0.wrapping_add_signed((count * size_of::<T>() as isize) as i32), PhantomData)
    }

    pub(super) fn address(self) -> u32 {
        self.0
    }

    /// The start of the block's shared memory.
    pub fn base() -> Self {
        Self(isa::shared_base(), PhantomData)
    }
}

impl Shared<[u32; 8]> {
    /// Reads the eight words here, which start on a multiple of 16 bytes.
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load_octet(self) -> [u32; 8] {
        let halves = [self.cast::<Vector>().load(), self.cast::<Vector>().at(1).load()];
        core::array::from_fn(|i| halves[i / 4][i % 4])
    }
}

/// Records of one kind in device memory, a fixed distance apart.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Records {
    first: Global<u8>,
    stride: usize,
}

impl Records {
    /// Records that start at `first`, `stride` bytes apart.
    pub fn new(first: Global<u8>, stride: usize) -> Self {
        Self { first, stride }
    }

    /// One record that stands for every record of the batch.
    pub fn repeat(record: Global<u8>) -> Self {
        Self::new(record, 0)
    }

    /// The part of each record that starts `offset` bytes in.
    pub fn field(self, offset: usize) -> Self {
        Self::new(self.first.at(offset), self.stride)
    }

    /// The records after the first `count`.
    pub fn skip(self, count: usize) -> Self {
        self.field(count * self.stride)
    }

    /// Whether one record stands for all.
    pub fn is_repeated(self) -> bool {
        self.stride == 0
    }

    /// Has the warp start to fetch the first `bytes` bytes of a record. A repeated record is in the cache already, and
    /// every warp asking for the same lines would queue at one slice of it.
    pub fn prefetch(self, record: usize, bytes: usize) {
        if !self.is_repeated() {
            self.get::<u8>(record).prefetch(bytes);
        }
    }

    /// The start of one record.
    pub fn get<T>(self, record: usize) -> Global<T> {
        self.first.at(record * self.stride).cast()
    }
}
