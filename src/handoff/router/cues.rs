//! The turns of phrase, in English and Chinese, that show what a sentence is doing.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// A choice, whoever states it.
    Decided,
    /// A choice, if the user says it.
    Ordered,
    Proposed,
    Agreed,
    Objected,
    Reversed,
    /// A constraint, if the user says it.
    Required,
    Achieved,
    Delivered,
    Pinned,
    Next,
    Unfinished,
    Learned,
    Reason,
    /// Small talk, or a request that is met on the spot.
    Chat,
    /// Of what might be or generally is, and not of this work.
    Hedged,
}

const KINDS: usize = Cue::Hedged as usize + 1;

/// Each row has a weight and its phrases. `^` ties a phrase to the start of a clause, and a closing
/// `*` lets its last word go on.
const PHRASES: &[(Cue, i32, &str)] = &[
    (
        Cue::Decided,
        8,
        "^decision|^decisions|^decided|we decided|i decided|i've decided|we've decided|\
        have decided|we agreed|^agreed:|settled on|go with|going with|went with|opted for|i chose|we chose|\
        the plan is to|决定用|决定采用|我们决定|最终决定|^决定|^结论|就这么定|敲定|拍板|定为|定下来",
    ),
    (
        Cue::Ordered,
        7,
        "let's|lets|let us|we'll|we will|we're going|stick with|sticking with|stick to|stay on|\
        stay with|it is then|wins|i prefer|i'd rather|go for|^use|^switch|^keep|^make it|^make that|^pick|\
        那就|就用|就叫|就按|就选|^选|^定|^用|先用|采用|改成|改为|改用|换成|换用|统一|保留|还是用",
    ),
    (
        Cue::Ordered,
        5,
        "^drop|^put|^leave|^move|^set|^run|^add|^remove|^skip|^ignore|^change|^build|^store|\
        ^call it|^name|^target|^start with|^split|^treat|^send|^ship|^cap|^limit|^default|^turn|^make|^replace|\
        ^rename|^merge|^delete|^cache|^fail|^schedule|^take|^do it|^only|i want|we want|definitely|rather than|\
        instead|^先|直接|去掉|删掉|剔除|拆掉|加上|放在|放到|设为|设成|默认|就行|就好|即可|按照|^按|^把|^只",
    ),
    (Cue::Ordered, 3, "because|since|so that|should|go in|goes in|用|换|改|留|走|做成"),
    (
        Cue::Proposed,
        6,
        "recommend*|suggest*|i propose|i would|i'd|my advice|my pick|my preference|i lean|\
        best option|best bet|shall i|shall we|want me to|how about|建议|推荐|倾向|不如|最好是|要不要|要不",
    ),
    (
        Cue::Agreed,
        1,
        "^ok|^okay|^yes|^yep|^yeah|^yup|^sure|^agreed|^fair|^fine|^perfect|^great|^good|^deal|\
        ^approved|^lgtm|sounds good|sounds right|makes sense|go ahead|do that|do it|go for it|works for me|\
        make it so|^好|^行|^可以|^嗯|^同意|^没问题|^对，|按你说的|听你的|就这样|就这么|照这个|照你说的",
    ),
    (
        Cue::Objected,
        1,
        "^no,|^no.|^nope|^nah|^wait|^hmm|^hm|^but|^not|instead|rather|^actually|^不行|^不，|^不对|\
        ^等等|^等下|^算了|^但|^不过",
    ),
    (
        Cue::Reversed,
        8,
        "scrap*|^forget|scratch that|instead of|no longer|changed my mind|change of plan*|\
        second thought*|revert*|go back to|back to|switch*|abandon*|ditch*|after all|never mind|^undo|^make that|\
        ^change|^actually|^instead|, not|改成|改为|改用|改回|改走|换成|换回|换用|作废|放弃|算了|不用|别用|不要了|取消|推翻|撤回|还是",
    ),
    (
        Cue::Required,
        9,
        "never|must|mustn't|always|^do not|^don't|^dont|under no circumstances|from now on|\
        going forward|not allowed|forbidden|off limits|off the table|non-negotiable|whatever you do|^rule|^rules|\
        ^constraint*|^requirement*|必须|禁止|不许|不准|不得|严禁|绝对不|千万|务必|一律|一定要|以后|不能|不要|只能|不允许",
    ),
    (
        Cue::Required,
        7,
        "has to|have to|needs to|cannot|can't|may not|shouldn't|should not|should only|at most|\
        at least|no more than|no later than|capped|deadline|due on|due by|make sure|^remember|^avoid|^no|^nobody|\
        ^none|^nothing|ever|throughout|required|mandatory|^别|别改|别动|别碰|记得|都要|不超过|最多|至少|以内|截止|之前|规定|要求",
    ),
    (Cue::Required, 4, "only|every|policy|legal|budget|limit|maximum|standard|need to|预算|上限"),
    (
        Cue::Achieved,
        5,
        "is done|are done|is complete|completed|finished|is fixed|i fixed|now pass*|all pass*|\
        tests pass*|passed|deployed|merged|released|shipped|verified|confirmed|went through|succeeded|is live|\
        down from|up from|dropped from|fell from|rose from|reduced|improved|scores|measured|\
        完成|跑完|改完|写完|做完|通过|已上线|已部署|已合并|已修复|修好|实测|降到|降至|提升到|提高到|缩短到",
    ),
    (
        Cue::Achieved,
        3,
        "now|total|comes to|works|is ready|^done|^completed|已经|现在|目前|合计|剩下|成功",
    ),
    (
        Cue::Delivered,
        5,
        "saved|wrote|written|created|exported|generated|is at|is in|保存|写入|写到|生成|导出|放在",
    ),
    (
        Cue::Pinned,
        7,
        "pin|pins|pinned|stay on|remain on|stick with|stuck on|require*|needs|upgrad*|downgrad*|\
        locked|version|target*|or newer|or later|bump*|we're on|we use|版本|锁定|锁在|保持在|固定|停在|升级|升到|降级|依赖",
    ),
    (
        Cue::Next,
        8,
        "next step*|^next|next time|up next|next i|next we|in progress|working on|in the middle of|\
        all that remains|what remains to|pick up|下一步|接下来|下次|正在|进行中|^后续",
    ),
    (
        Cue::Next,
        5,
        "after that|tomorrow|^once|^when the|then i'll|then we|i'll|i will|before we can|first thing|\
        next week|on monday|need* first|prerequisite*|明天|下周|然后再|以后再|之后再|^等|随后|回头|前提",
    ),
    (
        Cue::Unfinished,
        8,
        "todo|to-do|^to do|^open issue*|^open item*|open question*|known issue*|^remaining|\
        not yet|yet|haven't|hasn't|have not|has not|still need*|still to|still fail*|still open|still missing|\
        outstanding|unresolved|untested|blocked|waiting on|i'm waiting|we're waiting|still waiting|remind me|for later|follow-up|\
        left that|left to do|tbd|待办|还没|尚未|还未|没有做|还需要|还差|还缺|待定|待确认|未解决|遗留|没找到|要等|没定",
    ),
    (
        Cue::Unfinished,
        5,
        "couldn't|could not|don't know|not sure|unclear|unknown|pending|later|i need|we need|\
        needs to|should also|can't be|暂时|需要|还要|还得|不确定|不清楚|后面再|有待",
    ),
    (
        Cue::Learned,
        8,
        "turns out|turned out|root cause|the cause|caused by|the problem was|the problem is|\
        the issue was|the issue is|the bug was|the culprit|lesson*|learned|learnt|gotcha*|pitfall*|the trick|\
        happens because|failed because|fails because|^beware|watch out|原因是|原因在|根因|问题出在|问题在于|\
        教训|踩坑|的坑|有个坑|后来发现|才发现|导致|引起",
    ),
    (
        Cue::Learned,
        5,
        "^note that|^note:|keep in mind|bear in mind|the catch|silently|i noticed|i found|unless|\
        explains|looking at it again|my mistake|发现|注意|原来|其实|是因为|容易",
    ),
    (
        Cue::Reason,
        1,
        "because|since|so|otherwise|that way|as it|as they|to avoid|^reason|因为|所以|这样|否则|不然|省得|免得|为了|毕竟",
    ),
    (
        Cue::Chat,
        1,
        "thanks|thank you|lol|haha|i think|i guess|i wonder|i never|i always|it's always|it always|i've never|i have never|\
        i don't know|i don't understand|i can't tell|^explain|^tell me|^show me|^walk me|^help me|^let me|let me know|\
        wrap up|have to go|no idea|^no problem|^no worries|don't worry|谢谢|哈哈|帮我|看看|我一直|没搞懂|不懂|先到这",
    ),
    (
        Cue::Hedged,
        1,
        "would|could|might|usually|typically|generally|often|tend*|normally|suppose|for example|\
        if you|you can|people|一般|通常|往往|比如|如果|假如|可能|常见|一种是",
    ),
];

/// Words after which a clause has still only just begun.
const OPENERS: [&str; 17] = [
    "and", "so", "also", "then", "just", "please", "but", "ok", "okay", "oh", "now", "hmm", "yes",
    "那", "那么", "另外", "还有",
];

struct Phrase {
    cue: Cue,
    weight: i32,
    starts_clause: bool,
    is_stem: bool,
}

static MATCHER: LazyLock<Option<(AhoCorasick, Vec<Phrase>)>> = LazyLock::new(|| {
    let (mut texts, mut phrases) = (Vec::new(), Vec::new());
    for &(cue, weight, row) in PHRASES {
        for written in row.split('|') {
            texts.push(written.trim_matches(['^', '*']));
            let (starts_clause, is_stem) = (written.starts_with('^'), written.ends_with('*'));
            phrases.push(Phrase { cue, weight, starts_clause, is_stem });
        }
    }
    Some((AhoCorasick::new(texts).ok()?, phrases))
});

/// For each kind of cue, the weight of the strongest one in a text.
#[derive(Clone, Copy, Default)]
pub struct Cues([i32; KINDS]);

impl Cues {
    pub fn of(text: &str) -> Self {
        let mut cues = Self::default();
        let Some((matcher, phrases)) = &*MATCHER else { return cues };
        let text = text.to_ascii_lowercase().replace('’', "'");
        // Quoted words, such as an error's, are not the speaker's own.
        let pieces: Vec<_> = text.split('"').collect();
        let own = || pieces.iter().step_by(2).copied().collect::<Vec<_>>().join("\"\"");
        let text = if pieces.len() > 1 && pieces.len() % 2 == 1 { own() } else { text };
        let is_letter = |at: usize| {
            text.as_bytes()
                .get(at)
                .is_some_and(|&b| b.is_ascii_alphanumeric() || b"'_-".contains(&b))
        };
        for found in matcher.find_overlapping_iter(&text) {
            let (phrase, start, end) = (&phrases[found.pattern()], found.start(), found.end());
            let is_inside_word = (start > 0 && is_letter(start) && is_letter(start - 1))
                || (!phrase.is_stem && is_letter(end - 1) && is_letter(end));
            if !is_inside_word && (!phrase.starts_clause || starts_clause(&text[..start])) {
                let weight = &mut cues.0[phrase.cue as usize];
                *weight = phrase.weight.max(*weight);
            }
        }
        cues
    }

    pub fn weight(&self, cue: Cue) -> i32 {
        self.0[cue as usize]
    }

    pub fn has(&self, cue: Cue) -> bool {
        self.weight(cue) > 0
    }
}

fn starts_clause(before: &str) -> bool {
    let clause = before.rsplit([',', ';', ':', '，', '；', '：', '—']).next().unwrap_or_default();
    clause.split_whitespace().all(|word| OPENERS.contains(&word))
}
