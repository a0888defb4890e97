//! A process under measurement, which ends with the benchmark.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader};
use std::process::Child;

pub struct Process(pub Child);

impl Process {
    pub fn first_line(&mut self) -> Result<String> {
        Ok(BufReader::new(self.0.stdout.as_mut().context("no output")?)
            .lines()
            .next()
            .context("it printed nothing")??)
    }

    /// The most memory that it has had resident, in megabytes.
    pub fn peak_megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let kibibytes = status
            .split("VmHWM:")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next())
            .context("no VmHWM")?;
        Ok(kibibytes.parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
