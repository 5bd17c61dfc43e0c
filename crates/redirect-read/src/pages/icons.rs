//! The pages' icons, each as the data of one SVG path on a 24 by 24 grid.

pub(super) const MAGNIFIER: &str = "M3 10.5a7.5 7.5 0 1 0 15 0 7.5 7.5 0 1 0-15 0M16 16l5 5";
pub(super) const CLOCK: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2";
pub(super) const PROHIBITED: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M6 6l12 12";
pub(super) const DASH: &str = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M8 12h8";
pub(super) const LOCK: &str = "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2";
pub(super) const ARROW: &str = "M6 18 18 6M8 6h10v10";
