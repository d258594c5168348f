//! The command's memory allocator on Linux: `dlmalloc` on huge pages, behind a list of free blocks for each thread.
//!
//! With the C library's allocator, page faults and `malloc` take a third of the time of a typical compilation. No
//! allocator in Rust asks for huge pages, and those that do are C. The library leaves the choice to its user.
//!
//! A small block is never given back to `dlmalloc`: it joins the list of its size on whichever thread frees it. Where
//! a block is served from depends on its layout alone, which the caller repeats when it frees the block.

#![expect(unsafe_code, reason = "an allocator deals in raw memory, and this one saves the time above")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlmalloc::{Allocator, Dlmalloc};

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// The alignment of every small block, and the least size.
const GRAIN: usize = 16;
const LARGEST_SMALL: usize = 16 << 10;
const CLASS_COUNT: usize = class_of(LARGEST_SMALL).0 + 1;
/// Small blocks are cut from slabs of this size.
const SLAB: usize = 8 * LARGEST_SMALL;
/// From this size on, a block has a mapping to itself: it grows without leaving a copy behind.
const LEAST_GIANT: usize = 2 << 20;

/// How many freed mappings are kept for the next requests.
const MOST_SPARES: usize = 8;

/// The allocator.
pub struct Heap(Mutex<Dlmalloc<HugePages>>);

struct Cache {
    /// The first free block of each class. A free block starts with the address of the next.
    free: [Cell<*mut u8>; CLASS_COUNT],
    /// What is left of the latest slab.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static CACHE: Cache = const {
        Cache { free: [const { Cell::new(null_mut()) }; CLASS_COUNT], rest: Cell::new((null_mut(), 0)) }
    };
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A class, and the size of its blocks.
    Small(usize, usize),
    Shared,
    Giant,
}

/// The class of `size`, and the size of its blocks. There are four classes to each doubling.
#[inline]
const fn class_of(size: usize) -> (usize, usize) {
    let grains = (size - 1) / GRAIN;
    let shift = (grains | 4).ilog2() as usize - 2;
    (4 * shift + (grains >> shift), (((grains >> shift) + 1) << shift) * GRAIN)
}

#[inline]
fn source(size: usize, align: usize) -> Source {
    if size <= LARGEST_SMALL && align <= GRAIN {
        let (class, size) = class_of(size);
        Source::Small(class, size)
    } else if size < LEAST_GIANT || align > PAGE {
        Source::Shared
    } else {
        Source::Giant
    }
}

impl Heap {
    pub const fn new() -> Self {
        Self(Mutex::new(Dlmalloc::new_with_allocator(HugePages { spares: [const { Cell::new((0, 0)) }; MOST_SPARES] })))
    }

    fn shared(&self) -> MutexGuard<'_, Dlmalloc<HugePages>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A block that has never been used, or whatever is too large to be kept by a thread.
    #[inline(never)]
    unsafe fn fresh(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is the caller's, and a block is cut only from a slab that has room for it.
        unsafe {
            match source(layout.size(), layout.align()) {
                Source::Small(_, size) => CACHE.with(|cache| {
                    let rest = Some(cache.rest.get()).filter(|&(_, left)| left >= size);
                    let (block, left) = rest.unwrap_or_else(|| (self.shared().malloc(SLAB, GRAIN), SLAB));
                    if !block.is_null() {
                        cache.rest.set((block.add(size), left - size));
                    }
                    block
                }),
                Source::Shared => self.shared().malloc(layout.size(), layout.align()),
                Source::Giant => self.shared().allocator().alloc(layout.size()).0,
            }
        }
    }

    #[inline(never)]
    unsafe fn release(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the layout says who made the block.
        unsafe {
            match source(layout.size(), layout.align()) {
                Source::Giant => {
                    self.shared().allocator().free(block, layout.size().next_multiple_of(HUGE_PAGE));
                }
                _ => self.shared().free(block, layout.size(), layout.align()),
            }
        }
    }
}

// SAFETY: a block is on at most one list, only while it is free, and is as large and as aligned as all of its class.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Source::Small(class, _) = source(layout.size(), layout.align())
            && let block = CACHE.with(|cache| cache.free[class].get())
            && !block.is_null()
        {
            let next = unsafe { block.cast::<*mut u8>().read() };
            CACHE.with(|cache| cache.free[class].set(next));
            // After a large function the lists run all over memory, and waiting for them took 3% of the time.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(next.cast());
            }
            return block;
        }
        unsafe { self.fresh(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Source::Small(class, _) = source(layout.size(), layout.align()) else {
            return unsafe { self.release(block, layout) };
        };
        CACHE.with(|cache| unsafe { block.cast::<*mut u8>().write(cache.free[class].replace(block)) });
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (old, new) = (source(layout.size(), layout.align()), source(size, layout.align()));
        unsafe {
            match new {
                Source::Small(..) if old == new => block,
                Source::Shared if old == new => self.shared().realloc(block, layout.size(), layout.align(), size),
                Source::Giant if old == new => self.shared().allocator().remap(block, layout.size(), size, true),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

/// Memory from the kernel, which aligns a mapping of whole huge pages and backs it with them if it can.
struct HugePages {
    /// The size and the address of mappings that have been freed. Clearing new pages for each pass over a large function
    /// would take a third of its time.
    spares: [Cell<(usize, usize)>; MOST_SPARES],
}

impl HugePages {
    /// `size` bytes from the spare that fits best, or else from the largest, which grows.
    fn reuse(&self, size: usize) -> Option<*mut u8> {
        let spares = self.spares.iter().filter(|spare| spare.get().0 > 0);
        let best = spares.min_by_key(|spare| (spare.get().0 < size, spare.get().0.abs_diff(size)))?;
        let (room, address) = best.get();
        let start = ptr::with_exposed_provenance_mut(address);
        let start = if room < size { self.remap(start, room, size, true) } else { start };
        (!start.is_null()).then(|| {
            best.set((room.saturating_sub(size), address + size));
            start
        })
    }
}

// SAFETY: each region is a private mapping of the size that is reported, and is reused only once it has been freed.
unsafe impl Allocator for HugePages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let (size, access) = (size.next_multiple_of(HUGE_PAGE), libc::PROT_READ | libc::PROT_WRITE);
        if let Some(start) = self.reuse(size) {
            return (start, size, 0);
        }
        let start = unsafe { libc::mmap(null_mut(), size, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0) };
        if start == libc::MAP_FAILED {
            return (null_mut(), 0, 0);
        }
        unsafe { libc::madvise(start, size, libc::MADV_HUGEPAGE) };
        (start.cast(), size, 0)
    }

    fn remap(&self, start: *mut u8, old_size: usize, new_size: usize, may_move: bool) -> *mut u8 {
        let [old_size, new_size] = [old_size, new_size].map(|size| size.next_multiple_of(HUGE_PAGE));
        let moved =
            unsafe { libc::mremap(start.cast(), old_size, new_size, if may_move { libc::MREMAP_MAYMOVE } else { 0 }) };
        if moved == libc::MAP_FAILED { null_mut() } else { moved.cast() }
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, start: *mut u8, size: usize) -> bool {
        let smallest = self.spares.iter().min_by_key(|spare| spare.get()).expect("there is room for spares");
        let (size, address) = smallest.replace((size, start.expose_provenance()));
        size == 0 || unsafe { libc::munmap(ptr::with_exposed_provenance_mut(address), size) == 0 }
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        HUGE_PAGE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_one_size_and_room_for_its_members() {
        for size in 1..=LARGEST_SMALL {
            let (class, room) = class_of(size);
            assert!(size <= room && room % GRAIN == 0 && class < CLASS_COUNT, "{size}");
            assert_eq!(class_of(room), (class, room));
            assert_eq!(class_of(room + 1).0, class + 1);
        }
    }

    /// The tests of the command run on its allocator.
    #[test]
    fn blocks_keep_their_contents_as_they_are_resized_and_passed_between_threads() {
        let mut blocks: Vec<Vec<u8>> = vec![Vec::new(); 64];
        for seed in 0..4 {
            let churn = move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for _ in 0..2000 {
                    let (index, bits) = (random.usize(..blocks.len()), random.u32(1..18));
                    assert!(blocks[index].iter().all(|&byte| usize::from(byte) == index));
                    blocks[index].resize(random.usize(..1 << bits), index as u8);
                    blocks[index].shrink_to_fit();
                }
                blocks
            };
            blocks = std::thread::spawn(churn).join().unwrap();
        }
        for size in [LEAST_GIANT, 5 * LEAST_GIANT + 1, 2 * LEAST_GIANT, 9] {
            blocks[1].resize(size, 1);
            blocks[1].shrink_to_fit();
            assert!(blocks[1].iter().all(|&byte| byte == 1));
        }
    }
}
