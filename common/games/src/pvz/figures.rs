//! What plants and zombies look like. Plants face right, and zombies left.

use archipel_core::scene::{DARK, Figure, Paint, Shape};

use super::level::{PlantKind, ZombieKind};

const WHITE: Paint = Paint::Rgb(0xffffff);
const LEAF: Paint = Paint::Rgb(0x3f9b45);
const WOOD: Paint = Paint::Rgb(0x8a5a32);
const GOLD: Paint = Paint::Rgb(0xffd23f);
const SKIN: Paint = Paint::Rgb(0xb4c4a4);
/// For the kinds that a level file adds.
const TINTS: [u32; 6] = [0xe86aa6, 0x4fb6d8, 0xb07be0, 0xd9d15a, 0xe8795a, 0x5fd0b0];

const STEM: Shape = Shape::line("M0 38V0", 5, LEAF).outlined();
const LEAVES: Shape =
    Shape::area("M0 38Q-10 22-26 28Q-16 44 0 38ZM0 38Q10 22 26 28Q16 44 0 38Z", LEAF).outlined();
const PETALS: Shape = Shape::area(
    "M18-17A8 8 0 1 1 18-3A8 8 0 1 1 7 8A8 8 0 1 1-7 8A8 8 0 1 1-18-3A8 8 0 1 1-18-17\
     A8 8 0 1 1-7-28A8 8 0 1 1 7-28A8 8 0 1 1 18-17Z",
    Paint::Tint,
)
.outlined();
const RAYS: Shape = Shape::area(
    "M0-43L5-30L16-39L15-25L29-27L20-15L33-10L20-5L29 6L15 5L16 19L5 10L0 23\
     L-5 10L-16 19L-15 5L-29 7L-20-5L-33-10L-20-15L-29-27L-15-25L-17-39L-5-30Z",
    Paint::Tint,
)
.outlined();
const HEAD: Shape = Shape::disc(-3, -12, 19, Paint::Tint).outlined();
const EYE: Shape = Shape::disc(-3, -18, 4, DARK);

const FLOWER: Figure = &[STEM, LEAVES, PETALS, Shape::disc(0, -10, 13, WOOD).outlined()];
const MOONFLOWER: Figure = &[
    STEM,
    LEAVES,
    Shape::area("M4-32A22 22 0 1 0 21-2A17 17 0 0 1 4-32Z", Paint::Tint).outlined(),
];
const MARIGOLD: Figure = &[STEM, LEAVES, PETALS, Shape::disc(0, -10, 7, GOLD).outlined()];
const SUNBLOOM: Figure = &[STEM, LEAVES, RAYS, Shape::disc(0, -10, 16, GOLD).outlined()];
const SHOOTER: Figure =
    &[STEM, LEAVES, Shape::area("M0-18L33-22V-2L0-6Z", Paint::Tint).outlined(), HEAD, EYE];
const REPEATER: Figure = &[
    STEM,
    LEAVES,
    Shape::area("M0-24L35-29V-15H0ZM0-9H35V5L0 0Z", Paint::Tint).outlined(),
    HEAD,
    EYE,
];
const MELON: Figure = &[
    LEAVES,
    Shape::line("M0-12Q2-26 14-26", 5, WOOD),
    Shape::disc(0, 10, 26, Paint::Tint).outlined(),
    Shape::line("M0-14V34M-9-12Q-26 10-9 32M9-12Q26 10 9 32", 4, Paint::Rgb(0x1f6b35)),
];
const CACTUS: Figure = &[
    Shape::line("M0 14H-14Q-22 14-22 4V-8M0 4H14Q22 4 22-6V-18", 11, Paint::Tint).outlined(),
    Shape::line("M0 30V-26", 21, Paint::Tint).outlined(),
    Shape::line("M-4-18v4M4-6v4M-4 8v4M4 22v4", 2, WHITE),
    Shape::disc(0, -38, 5, Paint::Rgb(0xe86aa6)).outlined(),
];

const LEGS: Shape = Shape::line("M2 16L-9 42h-5M8 16L15 42h-5", 7, Paint::Rgb(0x4d5868)).outlined();
const COAT: Shape = Shape::area("M-9-10L12-12L17 22H-7Z", Paint::Tint).outlined();
const HAND: Shape = Shape::disc(-27, 0, 5, SKIN).outlined();
const ARM: Shape = Shape::line("M4-3L-21 0", 8, Paint::Tint).outlined();
const FACE: Shape = Shape::disc(-3, -23, 14, SKIN).outlined();
const STARE: Shape = Shape::line("M-11-25v1M-2-25v1", 5, DARK);
const MOUTH: Shape = Shape::line("M-11-16H-3", 2, DARK);

const ZOMBIE: Figure = &[LEGS, COAT, HAND, ARM, FACE, STARE, MOUTH];
const BUCKET: Figure = &[
    LEGS,
    COAT,
    HAND,
    ARM,
    FACE,
    STARE,
    MOUTH,
    Shape::area("M-19-30L-13-47H9L14-30Z", Paint::Rgb(0xc3ccd6)).outlined(),
];
const GIANT: Figure = &[
    LEGS,
    Shape::area("M-16-14Q4-24 26-14L22 26H-12Z", Paint::Tint).outlined(),
    Shape::area("M-29 8L-42-36Q-34-46-26-38L-24 8Z", WOOD).outlined(),
    HAND,
    ARM,
    FACE,
    STARE,
    MOUTH,
];
const BERSERKER: Figure = &[
    Shape::line("M2 16L-14 26L-12 42h-5M8 16L18 30L32 30", 7, Paint::Rgb(0x4d5868)).outlined(),
    COAT,
    HAND,
    ARM,
    FACE,
    STARE,
    MOUTH,
    Shape::line("M-15-32H9L24-38M9-32L25-28", 5, Paint::Tint),
];

pub const BULLET: Figure = &[
    Shape::line("M-26 0H0", 4, Paint::Rgb(0x9fd85a)),
    Shape::disc(0, 0, 7, Paint::Rgb(0x9fd85a)).outlined(),
];
pub const SUN: Figure = &[
    Shape::line("M0-40V40M-40 0H40M-28-28L28 28M28-28L-28 28", 7, Paint::Rgb(0xf5a623)),
    Shape::disc(0, 0, 25, GOLD),
];

/// The figure and tint of the kind with this number.
pub fn plant(number: usize, kind: &PlantKind) -> (Figure, Paint) {
    let (figure, tint) = match (kind.name.as_str(), kind.is_producer()) {
        ("moonflower", true) => (MOONFLOWER, 0xd9d2ff),
        ("sunflower", true) => (FLOWER, 0xffd23f),
        ("marigold", true) => (MARIGOLD, 0xf58a2a),
        ("sunbloom", true) => (SUNBLOOM, 0xf0603c),
        ("peashooter", false) => (SHOOTER, 0x9fd85a),
        ("repeater", false) => (REPEATER, 0x4fb35a),
        ("melon", false) => (MELON, 0x6cc25a),
        ("cactus", false) => (CACTUS, 0x3aa57c),
        (_, is_producer) => {
            (if is_producer { FLOWER } else { SHOOTER }, TINTS[number % TINTS.len()])
        }
    };
    (figure, Paint::Rgb(tint))
}

pub fn zombie(number: usize, kind: &ZombieKind) -> (Figure, Paint) {
    let (figure, tint) = match kind.name.as_str() {
        "basic" => (ZOMBIE, 0x9a7b5c),
        "bucket" => (BUCKET, 0x5f7fae),
        "giant" => (GIANT, 0x8563a8),
        "berserker" => (BERSERKER, 0xdb4437),
        _ => (ZOMBIE, TINTS[number % TINTS.len()]),
    };
    (figure, Paint::Rgb(tint))
}
