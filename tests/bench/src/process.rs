//! A process under measurement, which ends with the benchmark.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

pub struct Process {
    pub child: Child,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.spawn()?;
        Ok(Self { child })
    }

    pub fn first_line(&mut self) -> Result<String> {
        let output = self.child.stdout.as_mut().context("no output")?;
        let line = BufReader::new(output).lines().next();
        Ok(line.context("it printed nothing")??)
    }

    /// The most memory that it has had resident, in megabytes.
    pub fn peak_megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let (_, rest) = status.split_once("VmHWM:").context("no VmHWM")?;
        let kibibytes: f64 = rest
            .split_whitespace()
            .next()
            .context("no VmHWM")?
            .parse()?;
        Ok(kibibytes * 1024.0 / 1e6)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            _ = self.child.wait();
        }
    }
}
