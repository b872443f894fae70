//! Keys that are known by how their issuers begin them.

use super::cursor::{Cursor, run_before, starts_word, unescaped};
use super::spelling::is_random;
use super::{Evidence, Finding};

pub const AWS_ACCESS_KEY: &str = "aws-access-key";
/// After this many characters of Base64, a prefix is there by chance.
const ENCODED_BYTES: usize = 100;
const LONGEST: usize = 8192;

pub struct Shape {
    pub rule: &'static str,
    /// With spaces between them.
    prefixes: &'static str,
    /// What the rest may have beside letters and digits.
    signs: &'static str,
    /// Of the rest.
    shortest: usize,
    longest: usize,
}

const fn at_least(
    rule: &'static str,
    prefixes: &'static str,
    signs: &'static str,
    shortest: usize,
) -> Shape {
    Shape { rule, prefixes, signs, shortest, longest: LONGEST }
}

const fn exactly(
    rule: &'static str,
    prefixes: &'static str,
    signs: &'static str,
    length: usize,
) -> Shape {
    Shape { rule, prefixes, signs, shortest: length, longest: length }
}

/// Of two prefixes that start alike, the longer comes first.
#[rustfmt::skip]
pub static SHAPES: &[Shape] = &[
    // Model providers
    at_least("anthropic-key", "sk-ant-", "-_", 16),
    at_least("openrouter-key", "sk-or-", "-_", 16),
    at_least("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", "-_", 16),
    at_least("model-provider-key", "sk-", "-_", 16),
    at_least("xai-key", "xai-", "-_", 16),
    at_least("groq-key", "gsk_", "", 16),
    at_least("perplexity-key", "pplx-", "", 16),
    at_least("hugging-face-token", "hf_ api_org_", "", 28),
    at_least("replicate-token", "r8_", "-_", 30),
    at_least("nvidia-key", "nvapi-", "-_", 30),
    at_least("cerebras-key", "csk-", "", 30),
    at_least("fireworks-key", "fw_", "", 22),
    at_least("together-key", "tgp_v1_", "-_", 30),
    at_least("langsmith-key", "lsv2_", "_", 30),
    at_least("pinecone-key", "pcsk_", "_", 30),
    at_least("tavily-key", "tvly-", "-", 24),
    at_least("bedrock-key", "ABSK bedrock-api-key-", "+/=", 60),
    // Clouds
    exactly(AWS_ACCESS_KEY, "AKIA ASIA ABIA ACCA", "", 16),
    at_least("google-key", "AIza", "-_", 28),
    at_least("google-oauth", "ya29. GOCSPX- 1//0", "-_.", 20),
    at_least("alibaba-key", "LTAI", "", 12),
    at_least("tencent-key", "AKID", "", 13),
    at_least("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", "", 32),
    at_least("heroku-key", "HRKU-", "-_", 30),
    at_least("fly-token", "fo1_ fm1r_ fm1a_ fm2_", "-_+/=", 40),
    at_least("vercel-token", "vcp_ vck_ vci_ vca_ vcr_", "", 24),
    at_least("netlify-token", "nfp_", "", 30),
    at_least("cloudflare-token", "cfut_ cfat_ cfk_", "", 40),
    at_least("cloudflare-token", "v1.0-", "-", 160),
    at_least("openshift-token", "sha256~", "-_", 43),
    at_least("dynatrace-token", "dt0c01.", ".", 80),
    at_least("supabase-key", "sbp_ sb_secret_", "-_", 24),
    at_least("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", "-_.=", 30),
    at_least("databricks-token", "dapi", "-", 32),
    at_least("vault-token", "hvs. hvb.", "-_", 24),
    at_least("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", "-_.", 40),
    at_least("tailscale-key", "tskey-", "-", 20),
    at_least("pulumi-token", "pul-", "", 40),
    at_least("grafana-token", "glsa_ glc_", "_+/=", 32),
    at_least("sentry-token", "sntrys_ sntryu_", "_+/=", 40),
    at_least("new-relic-key", "NRAK- NRII-", "-", 27),
    at_least("1password-token", "ops_eyJ", "-_+/=", 100),
    at_least("age-key", "AGE-SECRET-KEY-1", "", 50),
    // Forges and trackers
    at_least("github-token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", "_", 10),
    at_least("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glagent- glft- glffct- glimt- GR1348941", "-_.", 10),
    at_least("atlassian-token", "ATATT ATCTT ATBB", "-_=", 28),
    at_least("circleci-token", "CCIPAT_ CCIPRJ_", "_", 40),
    at_least("linear-key", "lin_api_ lin_oauth_", "", 32),
    at_least("notion-token", "ntn_", "", 40),
    exactly("notion-token", "secret_", "", 43),
    at_least("sourcegraph-token", "sgp_", "_", 40),
    at_least("figma-token", "figd_", "-_", 32),
    at_least("postman-key", "PMAK-", "-", 50),
    // Registries
    at_least("npm-token", "npm_", "", 28),
    at_least("pypi-token", "pypi-", "-_", 28),
    exactly("crates-io-token", "cio", "", 32),
    at_least("rubygems-key", "rubygems_", "", 40),
    at_least("clojars-token", "CLOJARS_", "", 60),
    exactly("nuget-key", "oy2", "", 43),
    at_least("docker-token", "dckr_pat_ dckr_oat_", "-_", 20),
    at_least("artifactory-key", "AKCp cmVmd", "", 50),
    // Chat and mail
    at_least("slack-token", "xoxb- xoxp- xoxa- xoxe- xoxe.xoxp- xoxe.xoxb- xoxr- xoxs- xoxc- xapp-", "-", 10),
    exactly("twilio-key", "SK", "", 32),
    at_least("sendgrid-key", "SG.", "-_.", 28),
    exactly("mailgun-key", "key-", "", 32),
    at_least("brevo-key", "xkeysib- xsmtpsib-", "-", 60),
    exactly("resend-key", "re_", "_", 33),
    // Payments
    at_least("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "", 10),
    at_least("square-token", "sq0atp- sq0csp-", "-_", 22),
    at_least("square-token", "EAAA", "-_", 60),
    at_least("flutterwave-key", "FLWSECK", "-_", 30),
    at_least("shopify-token", "shpat_ shpss_ shpca_ shppa_", "", 10),
    at_least("braintree-token", "access_token$production$", "$", 40),
    at_least("razorpay-key", "rzp_live_", "", 14),
    at_least("api-key", "sk_ rk_ rk-", "-_", 16),
];

impl Shape {
    pub fn prefixes(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.prefixes.split(' ')
    }

    /// The key whose prefix lies from `start` to `end`, and how far no other key can start.
    pub(super) fn read(&self, bytes: &[u8], start: usize, end: usize) -> (Option<Finding>, usize) {
        if !starts_word(bytes, start) || is_within_encoding(bytes, start) {
            return (None, start);
        }
        let accepts = |c: char| c.is_ascii_alphanumeric() || self.signs.contains(c);
        let mut run = Cursor::new(bytes, end).run(LONGEST + 1, accepts);
        while !run.is_empty() && bytes[run.end - 1] == b'.' {
            run.end -= 1;
        }
        if run.len() < self.shortest {
            return (None, start);
        }
        let rest = unescaped(&bytes[run.clone()]);
        let is_aws = self.rule == AWS_ACCESS_KEY;
        // A prefix of few letters begins ordinary names too.
        let is_telling = end - start > 3 && !bytes[end - 1].is_ascii_alphabetic();
        let has_digit = rest.contains(|c: char| c.is_ascii_digit());
        let has_words = rest.split(['-', '_', '.']).all(|word| word.len() < 12) && !has_digit;
        let is_key = match is_aws {
            true => !rest.contains(char::is_lowercase),
            false => is_random(&rest) || (is_telling && !has_words),
        };
        let is_example = ["xxxxxx", "XXXXXX", "your", "YOUR"].iter().any(|it| rest.contains(it));
        let evidence = match is_key && (!is_example || is_random(&rest.replace('X', ""))) {
            _ if rest.len() > self.longest && self.longest < LONGEST => return (None, start),
            true => Evidence::Shape,
            false if matches!(bytes[end - 1], b'-' | b'_') && (is_telling || has_digit) => {
                Evidence::Position
            }
            false => return (None, if rest.len() > 256 { run.end } else { start }),
        };
        (Some(Finding { range: start..run.end, rule: self.rule, evidence }), run.end)
    }
}

/// Whether this is the middle of an image, a signature or the like.
pub fn is_within_encoding(bytes: &[u8], at: usize) -> bool {
    let is_encoded = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte);
    at - run_before(bytes, at, ENCODED_BYTES, is_encoded) == ENCODED_BYTES
}

/// The issuer's part of a key, or nothing.
pub fn prefix_of(key: &str) -> &'static str {
    SHAPES
        .iter()
        .flat_map(Shape::prefixes)
        .find(|prefix| key.starts_with(prefix))
        .unwrap_or_default()
}

/// Whether a word starts as only keys do, however it goes on.
pub fn has_key_prefix(word: &str) -> bool {
    let prefix = prefix_of(word);
    let is_ordinary = ["hf_", "re_", "fw_", "npm_", "pypi-", "key-", "secret_"].contains(&prefix);
    prefix.ends_with(['-', '_']) && !is_ordinary
}
