//! The fields that a column of an imported or exported file can hold.

use shortener_core::UnknownName;

/// What a column means. Each name is the one that the `column` option accepts, and the heading
/// that our exports write if they have that column.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownName, parse_err_fn = UnknownName::of::<Self>)]
pub enum Field {
    /// The destination.
    Url,
    Code,
    Domain,
    /// The whole short link, which gives both a host and a code.
    ShortUrl,
    /// A list of further short links that the owner chose for the same destination.
    CustomUrl,
    Title,
    Tags,
    ExternalId,
    Owner,
    /// A word such as `active`, `expired` or `blocked`.
    Status,
    /// A flag that disables the link if it is false.
    Enabled,
    /// A flag or a time that disables the link if it is set.
    Disabled,
    /// A flag that blocks the link if it is true.
    Banned,
    Clicks,
    CreatedAt,
    UpdatedAt,
    LastClickedAt,
    RedirectStatus,
    StartsAt,
    ExpiresAt,
    MaxVisits,
    /// How many visits have counted against the visit limit.
    VisitsUsed,
    /// How many visits remain before the visit limit is reached.
    VisitsLeft,
    ForwardQuery,
    /// The redirect rules, as JSON.
    Rules,
    /// A flag that says that the link had redirect rules, which the file may not hold.
    HasRules,
    /// A destination for iOS, which becomes a redirect rule.
    IosUrl,
    /// A destination for Android, which becomes a redirect rule.
    AndroidUrl,
    /// A flag, or a password or foreign hash, that shows that the link had a password.
    HasPassword,
    /// A password hash as our exports write it.
    PasswordHash,
    /// Whether a person chose the code. This column identifies our own exports.
    IsAlias,
    /// A column that is skipped without a note to the user.
    Ignore,
}
