//! How much memory a job may take.

/// A job this small need not ask the system.
pub const SURELY_FREE: usize = 1 << 25;

/// Half of the free memory, in bytes, or else some amount that is at least `wanted`.
pub fn spare_for(wanted: usize) -> usize {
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
