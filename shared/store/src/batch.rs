//! The bodies of many items in one buffer, so that a long scan allocates nothing for each item.

#[derive(Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    /// Where each body ends.
    ends: Vec<usize>,
}

impl Batch {
    pub fn with_capacity(bodies: usize, bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(bytes),
            ends: Vec::with_capacity(bodies),
        }
    }

    #[inline]
    pub fn push(&mut self, body: &[u8]) {
        self.bytes.extend_from_slice(body);
        self.ends.push(self.bytes.len());
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn bodies(&self) -> Vec<&[u8]> {
        let mut bodies = Vec::with_capacity(self.count());
        let mut rest = self.bytes.as_slice();
        let mut start = 0;
        for end in &self.ends {
            let (body, after) = rest.split_at(end - start);
            bodies.push(body);
            rest = after;
            start = *end;
        }
        bodies
    }
}
