//! The fields that a column of an imported or exported file can hold.

use shortener_core::named_enum;

named_enum! {
    /// What a column means. Each name is the one that the `column` option accepts, and the heading
    /// that our exports write if they have that column.
    pub enum Field {
        /// The destination.
        Url = "url",
        Code = "code",
        Domain = "domain",
        /// The whole short link, which gives both a host and a code.
        ShortUrl = "short_url",
        /// A list of further short links that the owner chose for the same destination.
        CustomUrl = "custom_url",
        Title = "title",
        Tags = "tags",
        ExternalId = "external_id",
        Owner = "owner",
        /// A word such as `active`, `expired` or `blocked`.
        Status = "status",
        /// A flag that disables the link if it is false.
        Enabled = "enabled",
        /// A flag or a time that disables the link if it is set.
        Disabled = "disabled",
        /// A flag that blocks the link if it is true.
        Banned = "banned",
        Clicks = "clicks",
        CreatedAt = "created_at",
        UpdatedAt = "updated_at",
        LastClickedAt = "last_clicked_at",
        RedirectStatus = "redirect_status",
        StartsAt = "starts_at",
        ExpiresAt = "expires_at",
        MaxVisits = "max_visits",
        /// How many visits have counted against the visit limit.
        VisitsUsed = "visits_used",
        /// How many visits remain before the visit limit is reached.
        VisitsLeft = "visits_left",
        ForwardQuery = "forward_query",
        /// The redirect rules, as JSON.
        Rules = "rules",
        /// A flag that says that the link had redirect rules, which the file may not hold.
        HasRules = "has_rules",
        /// A destination for iOS, which becomes a redirect rule.
        IosUrl = "ios_url",
        /// A destination for Android, which becomes a redirect rule.
        AndroidUrl = "android_url",
        /// A flag, or a password or foreign hash, that shows that the link had a password.
        HasPassword = "has_password",
        /// A password hash as our exports write it.
        PasswordHash = "password_hash",
        /// Whether a person chose the code. This column identifies our own exports.
        IsAlias = "is_alias",
        /// A column that is skipped without a note to the user.
        Ignore = "ignore",
    }
}
