//! Python's `random.Random`, so that a seed (a host's cron minute, say) gives what it gave under Salt.

use sha2::{Digest, Sha512};

use crate::error::{OrFail, Result, error};
use crate::value::Value;

const WORDS: usize = 624;

/// The Mersenne Twister, MT19937.
pub(super) struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    /// Seeded as Python seeds it from a number or a text, or else from the operating system.
    pub fn new(seed: Option<&Value>) -> Result<Self> {
        let big_endian = match seed {
            Some(Value::Int(number)) => number.unsigned_abs().to_be_bytes().to_vec(),
            Some(Value::Str(text)) => [text.as_bytes(), &Sha512::digest(text)].concat(),
            Some(other) => {
                return Err(error!("a seed cannot be {}", other.repr()).hint("give text or a whole number"));
            }
            None => {
                let mut bytes = vec![0; WORDS * 4];
                getrandom::fill(&mut bytes).or_fail(|| "cannot get random bytes")?;
                bytes
            }
        };
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = big_endian.rchunks(4).map(word).collect();
        while key.len() > 1 && key.last() == Some(&0) {
            key.pop();
        }
        Ok(Self::from_key(&key))
    }

    fn from_key(key: &[u32]) -> Self {
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let mut positions = (1..WORDS).cycle();
        let mut stir = |factor, addend: &dyn Fn(u32) -> u32| {
            let at = positions.next().unwrap_or(1);
            state[at] = (state[at] ^ spread(state[at - 1], factor)).wrapping_add(addend(at as u32));
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        };
        for (index, word) in key.iter().enumerate().cycle().take(WORDS.max(key.len())) {
            stir(1_664_525, &|_| word.wrapping_add(index as u32));
        }
        for _ in 1..WORDS {
            stir(1_566_083_941, &u32::wrapping_neg);
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, after) = (self.next, (self.next + 1) % WORDS);
        let joined = (self.state[at] & 0x8000_0000) | (self.state[after] & 0x7fff_ffff);
        let mut word = self.state[(at + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        (self.state[at], self.next) = (word, after);
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    /// A number from 0 up to but not including `limit`; 0 if there is none.
    pub fn below(&mut self, limit: u64) -> u64 {
        let bits = u64::BITS - limit.leading_zeros();
        loop {
            let drawn = match bits {
                0 => return 0,
                1..=32 => u64::from(self.word() >> (32 - bits)),
                _ => u64::from(self.word()) | u64::from(self.word() >> (64 - bits)) << 32,
            };
            if drawn < limit {
                return drawn;
            }
        }
    }

    /// `size` different positions of `items`, or all of them if it has fewer.
    pub fn sample(&mut self, mut items: Vec<Value>, size: usize) -> Vec<Value> {
        let size = size.min(items.len());
        // Python draws in one of two ways, whichever would take it less memory.
        let set_size =
            21 + if size > 5 { 4_usize.pow(((size * 3) as f64).log(4.0).ceil() as u32) } else { 0 };
        if items.len() <= set_size {
            return (0..size).map(|_| items.swap_remove(self.below(items.len() as u64) as usize)).collect();
        }
        let mut drawn = indexmap::IndexSet::new();
        while drawn.len() < size {
            drawn.insert(self.below(items.len() as u64) as usize);
        }
        drawn.into_iter().map(|at| std::mem::take(&mut items[at])).collect()
    }
}
