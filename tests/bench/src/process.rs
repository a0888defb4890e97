//! A process under measurement, which ends with the benchmark.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

/// In `/proc/PID/stat`, after the name.
const FIELDS_BEFORE_TIMES: usize = 11;
const TICK_MS: f64 = 10.0;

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

    /// The processor time that it has used, its own and the kernel's.
    pub fn cpu_ms(&self) -> Result<f64> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let (_, after_name) = stat.rsplit_once(')').context("no name")?;
        let mut ticks = 0.0;
        for field in after_name
            .split_whitespace()
            .skip(FIELDS_BEFORE_TIMES)
            .take(2)
        {
            ticks += field.parse::<f64>()?;
        }
        Ok(ticks * TICK_MS)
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
