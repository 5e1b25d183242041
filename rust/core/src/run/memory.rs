//! How much memory a call may take by default.

/// Below this many bytes, nobody asks how much memory is free.
pub const SURELY_FREE: usize = 1 << 25;

/// Half of the free bytes, or a smaller amount that is at least `wanted`.
pub fn spare_memory(wanted: usize) -> usize {
    if wanted <= SURELY_FREE {
        return SURELY_FREE;
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let half = system.available_memory().min(in_container) / 2;
    SURELY_FREE.max(usize::try_from(half).unwrap_or(usize::MAX))
}
