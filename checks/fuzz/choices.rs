//! Bytes read as a series of choices. When they run out, each choice is the first on offer.

pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// `end` is from 1 to 2^24.
    pub fn below(&mut self, end: usize) -> usize {
        let width = if end <= 1 << 8 { 1 } else { 3 };
        (0..width).fold(0, |number, _| number << 8 | usize::from(self.byte())) % end
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn one_of<T>(&mut self, options: impl IntoIterator<Item = T>) -> T {
        let mut options = Vec::from_iter(options);
        options.swap_remove(self.below(options.len()))
    }

    /// Up to `most` things.
    pub fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| make(self)).collect()
    }

    /// Varied bytes for the price of two, so that a long record does not use up the choices.
    pub fn filler(&mut self, length: usize) -> Vec<u8> {
        let (first, step) = (self.byte(), self.byte() | 1);
        (0..length).map(|index| first.wrapping_add(step.wrapping_mul(index as u8))).collect()
    }

    pub fn in_any_case(&mut self, text: &str) -> String {
        let capitals = self.byte();
        let is_capital = |index: usize| capitals >> (index % 8) & 1 == 1;
        (text.char_indices())
            .map(
                |(index, letter)| {
                    if is_capital(index) { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
                },
            )
            .collect()
    }

    /// A place from 0 to `length`. Half are near the start, where the headers are.
    pub fn place(&mut self, length: usize) -> usize {
        let last = if self.flag() { length } else { length.min(100) };
        self.below(last + 1)
    }

    /// `file` after one to three edits, which may put in `tokens` that mean something to its parser.
    pub fn damage(&mut self, file: &[u8], tokens: &[&[u8]]) -> Vec<u8> {
        let mut file = file.to_vec();
        for _ in 0..=self.below(3) {
            let start = self.place(file.len());
            let (next, end) = (file.len().min(start + 1), start + self.place(file.len() - start));
            let (removed, inserted) = match self.below(7) {
                0 => (start..next, vec![self.byte()]),
                1 => (start..next, file[start..next].iter().map(|byte| byte ^ (1 << self.below(8))).collect()),
                2 => (start..start, self.one_of(tokens).to_vec()),
                3 => (start..next, Vec::new()),
                4 => (start..end, Vec::new()),
                5 => (start..start, file[start..end].to_vec()),
                _ => (start..file.len(), Vec::new()),
            };
            file.splice(removed, inserted);
        }
        file
    }
}
