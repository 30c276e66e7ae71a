// How a sentence asks. Question marks are known in every script; the words are those of the commonest languages.

const anyOf = (...sources: string[]): string => `(?:${sources.join('|')})`;
/** `\b` knows only ASCII. */
const word = (...sources: string[]): string => `(?<![\\p{L}'’])${anyOf(...sources)}(?!\\p{L})`;
const pattern = (...sources: string[]): RegExp => new RegExp(anyOf(...sources), 'iu');

export const QUESTION_MARK = pattern(
  '[?？؟‽፧\\u037e][!！)）\\]]*$',
  // Greek writes a semicolon, and Armenian marks the word in question.
  '\\p{Script=Greek}{2};$',
  '՞',
  // These need no mark.
  '(?:ますか|ですか|しょうか|ませんか|吗|嗎|까요|나요|니까|ไหม(?:ครับ|คะ)?)[。.]?$',
);

/** A question whose options follow as a list. */
export const QUESTION_LEAD = pattern(
  `${word('(?:would|do|did|could|can|will) you', '(?:shall|should|can|may) (?:I|we)', 'want me to')}.*:$`,
  '^¿.*:$',
  '(?:是否|希望我|要我|需要我).*[:：]$',
);

const REQUESTS = 'confirm|clarify|choose|pick|select|specify|provide|share|send|paste|approve|advise|reply|tell me';

export const ASKS_FOR = pattern(
  word(`please (?:\\p{L}+ ){0,3}?(?:${REQUESTS})`, 'let me know', 'tell me', '(?:send|give|show) me', 'say the word'),
  `^(?:just )?${word('confirm', 'reply (?:with|x+)', 'choose (?:one|an option)', 'pick one')}`,
  word(
    "I(?: still| will|['’]ll|['’]d)? need (?:you to|your|.{1,60} from you)",
    '(?:waiting|wait) (?:for|on) your',
    'awaiting your',
    'once you confirm',
  ),
  '请.{0,12}(?:告诉|告知|确认|提供|选择|回复|发给)|告诉我',
  '請.{0,12}(?:告訴|確認|提供|選擇|回覆)',
  '(?:教えて|お知らせ|選んで|ご指示|共有して|送って)(?:ください|いただ)',
  '(?:알려|선택해|보내) ?주세요',
  word(
    'dime',
    'avísame',
    'confírmame',
    'diga-me',
    'dites-moi',
    'dis-moi',
    'dimmi',
    'sag(?:en Sie)? mir',
    'bitte bestätige\\p{L}*',
  ),
  word('скажите', 'подтвердите', 'пришлите', 'выберите', 'уточните', 'сообщите'),
);

/** An offer that waits for nothing. */
export const COURTESY = pattern(
  word(
    'know (?:if|should|when you need|how it goes)',
    'if (?:you|there|any\\p{L}*|some\\p{L}+)',
    'any ?time',
    'feel free',
    'anything else',
  ),
  '如果|如有|如需|若|随时|隨時',
  '(?:あれば|ありましたら|場合|お気軽)',
  '(?:있으면|있으시면|필요하시면|언제든)',
  word('si', 'se', 'falls', 'wenn', 'если'),
);

/** The user, or the agent as one who could do something for them. */
export const PEOPLE = pattern(
  word(
    "you(?:r|rs|['’]\\p{L}+)?",
    '(?:shall|should|can|may|do) (?:I|we)',
    '(?:I|we) should',
    'me to',
    'prefer',
    'next',
  ),
  '[你您]|しょうか|ますか|까요',
  word('quieres', 'prefieres', 'vous', 'tu', 'du', 'Sie', 'você', 'вы', 'вам', 'ты'),
);

/** A question that a statement could answer. "Which" is left out: it asks for a choice. */
export const OPEN_QUESTION = pattern(
  `^(?:(?:so|and|but|now),? )?${word('why', 'what', 'how', 'where', 'when', 'who', 'the')}(?!.* or )`,
  `^¿?${word('por qué', 'pourquoi', 'warum', 'wieso', 'perché', 'por que', 'почему', 'зачем')}`,
  '为什么|為什麼|なぜ|どうして|왜 ',
);

export const ANSWER = pattern(
  `^[^\\p{L}]*${word('yes', 'no', 'nope', 'sí', 'oui', 'non', 'ja', 'nein', 'да', 'нет')} ?(?:[.,:;!—–-]|$)`,
  `^${word('because', 'not (?:quite|really|yet)', '(?:it )?turns out', 'it (?:is|was|does|did)(?: not|n.t)?(?=[.,:])', 'porque', 'parce que', 'weil', 'потому')}`,
  '^(?:[✅❌✓✗]|因为|因為|是的|不是|原因|はい|いいえ)',
);

/** A request that waits for a decision, however softly it is put. */
export const DECISION = pattern(
  word(
    'please (?:confirm|choose|approve|clarify)',
    "or (?:\\d|[AB]|not|if you|whether|you['’]d|rather)",
    'rather',
    'prefer',
  ),
);

/** A remark that shows the question before it to be open. */
export const IS_STUCK = pattern(
  word("I (?:can['’]t|cannot|need|don['’]t know|couldn['’]t find)", "I(?:['’]ll| will)", 'tell me', 'you choose'),
);
