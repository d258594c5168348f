//! Pieces: the parts of webs that compete for registers.
//!
//! The live pieces of a web never overlap. Each of a piece's spans starts at a definition, at a label or in a gap, so
//! there is always a place for the code that brings the value in. A span that reaches the end of a block starts no
//! later than its terminators.

use std::ops::Range;

use tinsmith_mir::{PhysReg, Units};

use crate::timeline::{Span, Timeline, are_ordered, clip};
use crate::webs::{SiteId, WebId, Webs};

/// Points that are added to the size of every piece, so that a short one does not look heavy merely for being short.
const SIZE_BIAS: f32 = 50.0;
/// How much heavier a piece is that only one register can hold: what it evicts has others to go to.
const NO_CHOICE_COST: f32 = 8.0;
/// More than the weight of any piece that can still be cut.
const UNSPILLABLE: f32 = 1e30;
/// What each unit that a lone site may not use adds to its rank. It outweighs the one point by which sites differ in
/// size.
const CONSTRAINT_RANK: u32 = 2;

/// What each member of a tuple adds. It outweighs any constraint, since narrower operands could leave a tuple no room.
const MEMBER_RANK: u32 = CONSTRAINT_RANK * (Units::LIMIT as u32 + 1);

/// An index into [`Pieces::all`].
pub type PieceId = u32;

/// How far a piece has been cut, which says how to cut it next. Cutting only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// A whole web.
    Whole,
    /// The hot part of a web, cut out without a register in view.
    Hot,
    /// A region over which some register was free.
    Region,
    /// The sites of one block.
    Block,
    /// Neighbouring sites between which some register was free.
    Run,
    /// One site. It must get a register.
    Site,
}

pub struct Piece {
    pub web: WebId,
    pub stage: Stage,
    /// The spill weight: the cost of going without a register, for each point occupied. A piece evicts only lighter
    /// ones.
    pub weight: f32,
    pub allowed: Units,
    pub register: Option<PhysReg>,
    spans: Range<u32>,
    sites: Range<u32>,
}

pub struct Pieces {
    pub all: Vec<Piece>,
    /// The piece that last took each site.
    piece_of_site: Vec<PieceId>,
    spans: Vec<Span>,
    sites: Vec<SiteId>,
}

impl Pieces {
    pub fn new(webs: &Webs) -> Self {
        let site_count = webs.sites_in_order.len();
        Self {
            all: Vec::with_capacity(webs.webs.len()),
            piece_of_site: vec![0; site_count],
            spans: Vec::with_capacity(webs.spans.items().len()),
            sites: Vec::with_capacity(site_count),
        }
    }

    pub fn add(
        &mut self,
        (timeline, webs): (&Timeline, &Webs),
        web: WebId,
        stage: Stage,
        spans: &[Span],
        sites: impl IntoIterator<Item = SiteId>,
    ) -> PieceId {
        debug_assert!(!spans.is_empty() && are_ordered(spans.iter().copied()), "a piece has the spans {spans:?}");
        let id = self.all.len() as PieceId;
        let (first_span, first_site) = (self.spans.len() as u32, self.sites.len() as u32);
        self.spans.extend_from_slice(spans);
        let rematerialisable = webs.webs[web as usize].remat.is_some();
        let (mut cost, mut allowed) = (0.0, Units::ALL);
        for site_id in sites {
            let site = webs.site(site_id);
            debug_assert!(webs.sites.range(web as usize).contains(&(site_id as usize)), "a site is of another web");
            debug_assert_eq!(clip(spans, site.span()).next(), Some(site.span()), "a site lies outside its piece");
            self.sites.push(site_id);
            self.piece_of_site[site_id as usize] = id;
            let accesses = f32::from(u8::from(site.reads) + u8::from(site.writes && !rematerialisable));
            cost += accesses * timeline.cost_at(site.at);
            allowed &= site.allowed;
        }
        let size: u32 = spans.iter().map(|span| span.len()).sum();
        let weight = match stage {
            // Of the operands of one instruction, the longest tuple goes first, then that with the fewest registers to
            // choose from, and then that which needs its register both before and after.
            Stage::Site => {
                let members = u32::from(webs.webs[web as usize].members);
                UNSPILLABLE * (MEMBER_RANK * members + CONSTRAINT_RANK * (!allowed).count() + size) as f32
            }
            _ if rematerialisable => timeline.remat_cost * cost / (size as f32 + SIZE_BIAS),
            _ if allowed.count() == 1 => NO_CHOICE_COST * cost / (size as f32 + SIZE_BIAS),
            _ => cost / (size as f32 + SIZE_BIAS),
        };
        debug_assert!(weight >= 0.0, "the queue orders weights by their bits, which {weight} does not allow");
        let (spans, sites) = (first_span..self.spans.len() as u32, first_site..self.sites.len() as u32);
        self.all.push(Piece { web, stage, weight, allowed, register: None, spans, sites });
        id
    }

    #[inline]
    pub fn spans(&self, piece: PieceId) -> &[Span] {
        let range = &self[piece].spans;
        &self.spans[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn sites(&self, piece: PieceId) -> &[SiteId] {
        let range = &self[piece].sites;
        &self.sites[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn piece_of(&self, site: SiteId) -> PieceId {
        self.piece_of_site[site as usize]
    }

    /// The register at `site`. In the end only the unneeded definition of a rematerialisable web has none.
    #[inline]
    pub fn register_at(&self, site: SiteId) -> Option<PhysReg> {
        self[self.piece_of(site)].register
    }
}

impl std::ops::Index<PieceId> for Pieces {
    type Output = Piece;
    #[inline]
    fn index(&self, piece: PieceId) -> &Piece {
        &self.all[piece as usize]
    }
}
