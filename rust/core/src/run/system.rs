//! How much memory the system will still give this process.

use std::path::Path;

/// The files of one version of cgroups.
struct Controller {
    limits: &'static [&'static str],
    /// The keys in `memory.stat` of memory that the kernel cannot drop, as it can cached files.
    held: [&'static str; 2],
}

const CGROUP_V1: Controller =
    Controller { limits: &["memory.limit_in_bytes"], held: ["total_rss ", "total_shmem "] };
const CGROUP_V2: Controller =
    Controller { limits: &["memory.max", "memory.high"], held: ["anon ", "shmem "] };

/// The least of what the machine has free, and on Linux, what the process's limits leave.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let read = |path: &Path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned());
    // A system that does not say gives 0.
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    let rooms = [machine, room_in_cgroups(read), room_under_ulimits(read)];
    rooms.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// What `ulimit -v` and `ulimit -d` leave.
fn room_under_ulimits(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let (limits, status) =
        (read("/proc/self/limits".as_ref())?, read("/proc/self/status".as_ref())?);
    let room = |(limit, used_kib)| {
        Some(number(&limits, limit)?.saturating_sub(1024 * number(&status, used_kib)?))
    };
    [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
        .into_iter()
        .filter_map(room)
        .min()
}

/// What the process's cgroup and those above it leave. SLURM, for one, limits the job's cgroup and
/// runs the process some levels below.
fn room_in_cgroups(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let (groups, mounts) =
        (read("/proc/self/cgroup".as_ref())?, read("/proc/self/mountinfo".as_ref())?);
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let room_in_mount = |mount: &str| {
        let (place, kind) = mount.split_once(" - ")?;
        let (controller, is_v2) = match kind.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => (CGROUP_V2, true),
            ["cgroup", _, options, ..] if has_memory(options) => (CGROUP_V1, false),
            _ => return None,
        };
        let own = groups.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            (if is_v2 { names.is_empty() } else { has_memory(names) }).then_some(Path::new(path))
        })?;
        // A container may see only a part of the tree, from `root` down.
        let mut paths = place.split(' ').skip(3).map(unescape);
        let (root, point) = (paths.next()?, paths.next()?);
        let room = |group: &Path| {
            let file = |name: &str| read(&Path::new(&point).join(group).join(name));
            let limits = controller.limits.iter().filter_map(|name| number(&file(name)?, ""));
            let (limit, stat) = (limits.min()?, file("memory.stat").unwrap_or_default());
            let held = controller.held.iter().filter_map(|key| number(&stat, key));
            Some(limit.saturating_sub(held.sum()))
        };
        own.strip_prefix(root).ok()?.ancestors().filter_map(room).min()
    };
    mounts.lines().filter_map(room_in_mount).min()
}

/// The number after the key that starts a line. `None` also for "max" and "unlimited".
fn number(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\134", "\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2_MOUNT: (&str, &str) = (
        "/proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
         30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
    );

    fn files(all: &[(&str, &str)]) -> impl Fn(&Path) -> Option<String> {
        |path| all.iter().find(|file| Path::new(file.0) == path).map(|file| file.1.into())
    }

    #[test]
    fn the_tightest_of_nested_cgroups_counts() {
        let mut all = vec![
            V2_MOUNT,
            ("/proc/self/cgroup", "0::/slurm/job_7/step_0/task_0\n"),
            ("/cg/slurm/job_7/step_0/task_0/memory.max", "max\n"),
            ("/cg/slurm/job_8/memory.max", "5\n"),
        ];
        assert_eq!(room_in_cgroups(files(&all)), None);
        all.extend([
            ("/cg/slurm/job_7/step_0/memory.max", "3500\n"),
            ("/cg/slurm/job_7/memory.max", "4000\n"),
            ("/cg/slurm/job_7/memory.stat", "anon_thp 7\nanon 900\nfile 3000\nshmem 100\n"),
        ]);
        assert_eq!(room_in_cgroups(files(&all)), Some(3000));
        all.push(("/cg/slurm/job_7/memory.high", "800\n"));
        assert_eq!(room_in_cgroups(files(&all)), Some(0));
    }

    #[test]
    fn a_container_sees_its_cgroup_as_the_root() {
        let v2 = [V2_MOUNT, ("/proc/self/cgroup", "0::/\n"), ("/cg/memory.max", "700\n")];
        assert_eq!(room_in_cgroups(files(&v2)), Some(700));
        let v1 = [
            ("/proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/docker/a:b/job\n0::/\n"),
            (
                "/proc/self/mountinfo",
                "37 36 0:33 / /cg/cpu rw - cgroup cgroup rw,cpu\n\
                 40 36 0:36 /docker/a:b /cg/my\\040memory rw - cgroup cgroup rw,blkio,memory\n",
            ),
            ("/cg/my memory/job/memory.limit_in_bytes", "9223372036854771712\n"),
            ("/cg/my memory/memory.limit_in_bytes", "2000\n"),
            ("/cg/my memory/memory.stat", "rss 1\ntotal_rss_huge 2\ntotal_rss 500\n"),
        ];
        assert_eq!(room_in_cgroups(files(&v1)), Some(1500));
        assert_eq!(room_in_cgroups(files(&[])), None);
    }

    #[test]
    fn soft_ulimits_count_less_what_is_mapped() {
        let room = |data: &str, address: &str| {
            let limits = format!(
                "Max data size   {data}   unlimited   bytes\n\
                 Max address space   {address}   unlimited   bytes\n"
            );
            let status = "VmPeak:\t 9 kB\nVmSize:\t 3 kB\nVmData:\t 1 kB\n";
            let all = [("/proc/self/limits", limits.as_str()), ("/proc/self/status", status)];
            room_under_ulimits(files(&all))
        };
        assert_eq!(room("unlimited", "unlimited"), None);
        assert_eq!(room("unlimited", "10240"), Some(7168));
        assert_eq!(room("2048", "10240"), Some(1024));
    }
}
