//! How requests are phrased. In a language that is missing here, a label keeps its opening words.

use crate::session::prose::vocabulary::{Phrases, phrases};

/// What comes just before the thing that is asked for, anywhere in a sentence.
pub static ASKING: Phrases = phrases!(
    "please, pls, can you, could you, would you, would you mind, will you, can we, could we, let's,
    lets, let us, we should, you should, need to, needs to, we have to, want to, wanna, would like to,
    i'd like to, want you to, need you to, like you to, help me, your help with, need help with,
    trying to, how do i, how do you, how do we, how can i, how can we, how should i, how should we,
    how would i, is there a way to, is it possible to, be possible to, how to, best way to, your task is to, your job is to,
    your goal is to, give me, bitte, kannst du, könntest du, wie kann ich, peux-tu, pouvez-vous,
    puedes, necesito que,
    quiero que, por favor, ayúdame a, пожалуйста, помоги"
);
/// What else may come before it.
pub static LEAD_INS: Phrases = phrases!(
    "hi, hello, hey, hi there, hey there, claude, codex, gemini, good morning, ok, okay, oh, so, well,
    also, now, then, and, but, however, instead, today, yesterday, a lot of, lots of, first, just, maybe, actually, currently, right now, thanks,
    sorry, unrelated, btw, question, quick question, quick one, i think, i, we, i'd, i'm, i am, we're,
    we are, i'd like, i would, i would like, i need, i want, we need, we want, i have, i've got, we have, we currently have,
    i was, i keep getting, i get, i'm getting, i'm seeing, i see, i noticed, i noticed that, it seems, it seems like,
    it seems that, seems like, i was thinking, i was wondering, i wonder if, i found, i found that,
    it looks like, looks like, there is, there's, there are, do you know, do you think, help, help to,
    help with, with, to, tell me, tell me about, show me, remind me, what is the, what's the,
    what are the, a, an, the, my, our, some, hallo, mir, die, der, das, bonjour, salut, s'il te plaît, hola,
    m'expliquer, m'expliquer la, m'expliquer le, m'aider à, привет, подскажи, 안녕하세요"
);
/// A request to look is seldom the whole task.
pub static LOOKING: Phrases = phrases!(
    "look at, take a look at, have a look at, look into, check out, read, see, here is, here's,
    here are, this is"
);
/// What starts a sentence that limits a request, and so is seldom its subject.
pub static LIMITING: Phrases = phrases!(
    "do not, don't, never, note, important, make sure, be, keep, only, nothing, no, not, you must,
    you are, think, ultrathink"
);
/// Verbs that make a sentence a task.
pub static TASKS: Phrases = phrases!(
    "add, address, analyze, analyse, audit, build, change, clean, compare, convert, create, debug, delete,
    design, document, draft, explain, extract, find, fix, generate, implement, improve, investigate,
    make, merge, migrate, move, optimize, plan, port, propose, refactor, remove, rename, replace, research,
    resolve, review, rewrite, search, set up, simplify, split, suggest, summarize, summarise,
    translate, update, upgrade, write"
);
/// What follows a verb that gives an order, with or without a particle between.
pub static OBJECTS: Phrases =
    phrases!("the, a, an, this, these, those, my, our, all, each, every, it, them");
pub static PARTICLES: Phrases = phrases!("up, down, out, over, off, back");
/// Words that make a statement a report of a fault, which is a task too.
pub static FAULTS: Phrases = phrases!(
    "fail, fails, failed, failing, failure, failures, error, errors, crash, crashes, crashed, crashing,
    broke, broken, breaks, bug, wrong, slow, hangs, stuck, missing, throws, panics, leaks, cannot,
    doesn't, don't, can't, won't"
);
/// How an agent starts to say back what it was asked.
pub static RESTATING: Phrases = phrases!(
    "i'll, i will, i'll help you, i'll help you to, i'll help, i will help you, i'm going to"
);
/// What an agent does before any task.
pub static PREPARING: Phrases = phrases!(
    "start, begin, first, read, look, take, check, explore, examine, inspect, find, locate, search,
    open, load, see, gather, get, use, run, need, do, go, with, now, be"
);
/// Words that an order is better without, even where there is room.
pub static FILLER: Phrases =
    phrases!("my, our, please, just, really, actually, simply, quickly, for me");
/// What starts a clause that only sets the scene for the one after its comma.
pub static CONDITIONS: Phrases =
    phrases!("when, whenever, while, if, since, because, after, before, although, once, given");
/// Words that need something outside the sentence.
pub static POINTING: Phrases = phrases!("this, these, those, here, following, below, above");
/// Words that a title can do without.
pub static PADDING: Phrases = phrases!(
    "a, an, the, my, our, some, please, thanks, just, really, actually, simply, also, quick, very,
    for me, a bit, all the, that are, that is, existing, currently"
);
/// Where a sentence can be cut and leave a whole thought, and where it can be at a pinch.
pub static CLAUSES: Phrases = phrases!(
    "and, but, because, so, who, which, when, whenever, where, while, since, if, unless, after, before,
    without, instead, rather, as well, in case, in order, such as, e.g, especially, including, then,
    und, aber, weil, et, mais, qui, y, pero, porque"
);
pub static PREPOSITIONS: Phrases = phrases!(
    "for, in, on, at, to, with, from, by, about, into, every, as, using, under, or, that, via, based,
    across, during, inside, within, like, für, mit, von, pour, avec, dans, para, con, en, que, для, на, в"
);
/// What a plan's heading calls itself.
pub static PLANS: Phrases = phrases!(
    "plan, plan to, plan for, implementation plan, implementation plan for, task, proposal, 计划, 方案, 实施计划"
);
