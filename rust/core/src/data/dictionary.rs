//! Numbering the distinct texts of a table's cells.

use foldhash::HashMap;

use super::records::Span;

/// A cell as the file spells it, padded with zeros.
type Key = [u64; 4];

const SLOT_BITS: u32 = 10;
const N_SLOTS: usize = 1 << SLOT_BITS;
const FREE: u32 = u32::MAX;
/// A window on these bytes keeps the first few of a key.
const KEPT: [[u8; size_of::<Key>()]; 2] = [[0xff; _], [0; _]];
/// In `Dictionary::symbols`, a byte that no cell has held.
pub const UNKNOWN: u8 = 0xff;

/// The digits are their own codes, so that rows of digits need no look-up.
pub struct Dictionary {
    pub texts: Vec<String>,
    /// The code of each cell of one byte.
    pub symbols: [u8; 256],
    codes: HashMap<String, u32>,
    /// The first few hundred spellings, which are then found without being cleaned.
    slots: Box<[(Key, u32); N_SLOTS]>,
    n_slots_used: usize,
    longest: usize,
    clean: fn(&str) -> String,
}

impl Dictionary {
    pub fn new(clean: fn(&str) -> String) -> Self {
        let (texts, codes, slots) = (Vec::new(), HashMap::default(), Box::new([([0; _], FREE); _]));
        let symbols = [UNKNOWN; _];
        let mut digits = Self { texts, symbols, codes, slots, n_slots_used: 0, longest: 0, clean };
        for digit in 0..10 {
            digits.look_up(&digit.to_string());
        }
        digits
    }

    /// The code of -1, if the only other cells so far were digits.
    #[inline]
    pub fn minus_one(&self) -> Option<u8> {
        matches!(&self.texts[10..], [only] if only == "-1").then_some(10)
    }

    /// Finds the codes of these columns of a row.
    #[inline]
    pub fn encode(&mut self, text: &str, cells: &[Span], columns: &[usize], codes: &mut [u32]) {
        // Most files have only short cells, whose keys differ in one word.
        for (code, &column) in codes.iter_mut().zip(columns) {
            let cell = &cells[column];
            let found = match self.longest {
                ..=8 => self.find::<1>(text.as_bytes(), cell),
                _ => self.find::<4>(text.as_bytes(), cell),
            };
            *code = found.unwrap_or_else(|| self.add(text, cell));
        }
    }

    #[inline(always)]
    fn find<const N: usize>(&self, bytes: &[u8], cell: &Span) -> Option<u32> {
        let (_, slot) = self.probe::<N>(bytes, cell)?;
        Some(self.slots[slot].1).filter(|&code| code != FREE)
    }

    /// The first `N` words of a cell's key, and the slot that has it or is free for it.
    #[inline(always)]
    fn probe<const N: usize>(&self, bytes: &[u8], cell: &Span) -> Option<(Key, usize)> {
        let length = cell.end.wrapping_sub(cell.start);
        let bytes = bytes.get(cell.start..cell.start + 8 * N).filter(|_| length <= 8 * N)?;
        let kept = &KEPT.as_flattened()[size_of::<Key>() - length..];
        let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        let (mut key, mut folded) = (Key::default(), 0);
        for (at, part) in key.iter_mut().enumerate().take(N) {
            *part = word(bytes, at) & word(kept, at);
            folded ^= part.rotate_left(13 * at as u32);
        }
        let mut slot = (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        let differs = |other: &Key| (0..N).fold(0, |bits, at| bits | other[at] ^ key[at]) != 0;
        while differs(&self.slots[slot].0) && self.slots[slot].1 != FREE {
            slot = (slot + 1) % N_SLOTS;
        }
        Some((key, slot))
    }

    #[cold]
    fn add(&mut self, text: &str, cell: &Span) -> u32 {
        let code = self.look_up(&text[cell.clone()]);
        if self.n_slots_used < N_SLOTS / 2
            && let Some((key, slot)) = self.probe::<4>(text.as_bytes(), cell)
        {
            (self.n_slots_used, self.longest) =
                (self.n_slots_used + 1, self.longest.max(cell.len()));
            self.slots[slot] = (key, code);
        }
        code
    }

    fn look_up(&mut self, raw: &str) -> u32 {
        let texts = &mut self.texts;
        let code = *self.codes.entry((self.clean)(raw)).or_insert_with_key(|text| {
            texts.push(text.clone());
            texts.len() as u32 - 1
        });
        // The others could start a comment, a quote or a run of spaces.
        if let (&[byte], Ok(code)) = (raw.as_bytes(), code.try_into())
            && (byte.is_ascii_alphanumeric() || b"?.+-".contains(&byte))
        {
            self.symbols[usize::from(byte)] = code;
        }
        code
    }
}
