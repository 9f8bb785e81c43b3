"""Lists of words that carry no topic. `languages.is_stop_word` adds those of other languages, which need tantivy."""

# These are indexed, for phrases, but a question is not searched by them.
ENGLISH = frozenset(
    """
    a about after again all also am an and any are aren as at be because been before being both but by can could
    couldn d did didn do does doesn doing don during each for from had hadn has hasn have haven having he her here
    hers herself him himself his how i if in into is isn it its itself just ll m many me might mine more most much
    must my myself of on or other our ours ourselves over re s shall she should shouldn so some such t than that the
    their theirs them themselves then there these they this those through to too until us ve very was wasn we were
    weren what when where whether which while who whom whose why will with would wouldn you your yours yourself
    """.split()  # noqa: SIM905
)

# Scripts that no other listed language shares, so these apply to every question.
OTHER_SCRIPTS = frozenset(
    """
    في من على الى عن مع ما ماذا متى اين كيف لماذا هل كم هو هي هم انا نحن انت هذا هذه ذلك التي الذي كان كانت ان او و لا
    של את על עם אל מה מי מתי איפה איך למה כמה האם הוא היא הם אני אנחנו אתה זה זאת היה היתה יש לא או גם כי אם
    什么 怎么 为什 哪里 哪个 哪些 多少 如何 是否 时候 是什 了什 的是 吗 呢 的 了 是 在 和 与 我 你 他 她 谁 哪 什 么
    です ます した まし すか たか いつ どこ なに なぜ だれ どの どう は が を に の で と も か た し す ま
    언제 어디 무엇 누구 누가 어떻 떻게 니까 나요 습니 니다 은 는 이 가 을 를 에 의 요 다
    """.split()  # noqa: SIM905
)

# Small talk and all-purpose words, which a search keeps but which name no topic.
SMALL_TALK = frozenset(
    """
    able actually add already always another anyone anything around ask away awesome back best better bit bye
    come coming cool course day days definitely different done else enough even ever every everyone everything
    feel few find fine first get gets getting give glad goes going gonna good got great haha hear hello help hey
    hope idea ideas keep kind know last later least less let lets like little lol long look looking looks lot
    lots love made make makes making maybe mean morning need needs never new next nice non not nothing now off
    often okay once one only out own perfect please pretty probably put quite really recently right said same say
    see seems should show since someone something soon sorry sounds start started still stuff super sure take
    tell thank thanks thing things think thinking though thought three time today tomorrow tonight totally tried
    try trying two use used using want wanted way week well went without won work works wow yeah yep yes
    yesterday yet yours
    """.split()  # noqa: SIM905
)

# The words in which any preference is put. Negations are among them: opposites belong under one key too.
PREFERENCE_WORDING = frozenset(
    """
    a all always an and any are as at be by do don for from i in instead is it like me my never no not of on or over
    owner please prefer preferred rather should t than that the their them they to use user using want when with you
    """.split()  # noqa: SIM905
)
