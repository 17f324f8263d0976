//! The layout of an array whose elements need not lie end to end.

use std::ops::Range;

/// One axis of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of indices along it.
    pub len: usize,
    /// The bytes from one index to the next, which may be zero or negative.
    pub stride: isize,
}

/// Where an array's elements lie, counted from its first one, as NumPy and DLPack describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides {
    /// The length of an element.
    pub element_bytes: usize,
    /// The axes, outermost first. The elements along the last one make a *row*.
    pub axes: Vec<Axis>,
}

impl Strides {
    /// The layout in which the elements lie end to end, row by row.
    pub fn contiguous(element_bytes: usize, shape: &[usize]) -> Self {
        let stride = |axis: usize| shape[axis + 1..].iter().fold(element_bytes, |bytes, &len| bytes.wrapping_mul(len));
        let axes = shape.iter().enumerate().map(|(axis, &len)| Axis { len, stride: stride(axis).cast_signed() });
        Self { element_bytes, axes: axes.collect() }
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.len).collect()
    }

    /// The bytes of all the elements, or `usize::MAX` if that overflows.
    pub fn bytes(&self) -> usize {
        self.axes.iter().fold(self.element_bytes, |bytes, axis| bytes.saturating_mul(axis.len))
    }

    /// Whether the elements lie end to end, row by row.
    pub fn is_contiguous(&self) -> bool {
        let contiguous = Self::contiguous(self.element_bytes, &self.shape());
        self.bytes() == 0
            || self.axes.iter().zip(contiguous.axes).all(|(&ours, theirs)| ours.len == 1 || ours == theirs)
    }

    /// The last axis. An array with no axes is a row of one element.
    pub fn row(&self) -> Axis {
        self.axes.last().copied().unwrap_or(Axis { len: 1, stride: 0 })
    }

    /// The offset of the first element of each row, in order.
    pub fn row_offsets(&self) -> impl Iterator<Item = isize> {
        let outer = &self.axes[..self.axes.len().saturating_sub(1)];
        let rows = self.bytes().checked_div(self.row().len.saturating_mul(self.element_bytes)).unwrap_or(0);
        let step = |(rest, offset): (usize, isize), axis: &Axis| {
            (rest / axis.len, offset.wrapping_add((rest % axis.len).cast_signed().wrapping_mul(axis.stride)))
        };
        (0..rows).map(move |row| outer.iter().rev().fold((row, 0), step).1)
    }

    /// The offsets from the lowest byte of any element to just past the highest. They saturate, so a layout that
    /// overflows fits no allocation.
    pub fn extent(&self) -> Range<isize> {
        if self.bytes() == 0 {
            return 0..0;
        }
        let signed = |number: usize| isize::try_from(number).unwrap_or(isize::MAX);
        self.axes.iter().fold(0..signed(self.element_bytes), |extent, axis| {
            let reach = signed(axis.len - 1).saturating_mul(axis.stride);
            extent.start.saturating_add(reach.min(0))..extent.end.saturating_add(reach.max(0))
        })
    }
}
