"""The default English stop list: function words, contractions' pieces, and the small talk of requests."""

_BY_KIND = {
    "determiners": """a all an another any both each either enough every few fewer least less many more most
        much neither no none other others own same several some such that the these this those various""",
    "pronouns": """anybody anyone anything everybody everyone everything he her hers herself him himself his i
        it its itself me mine my myself nobody nothing one ones oneself our ours ourselves she somebody someone
        something their theirs them themselves they us we what whatever which whichever who whoever whom whose
        you your yours yourself yourselves""",
    "prepositions": """aboard about above according across after against along amid among amongst around as at
        before behind below beneath beside besides between beyond by concerning despite down during except for
        from in including inside into like near of off on onto out outside over per regarding since than
        through throughout till to toward towards under underneath unlike until unto up upon versus via vs with
        within without""",
    "conjunctions": """albeit although and because but if lest nor or so though unless whereas whether while
        whilst yet""",
    "adverbs": """afterwards again almost alone already also altogether always anyhow anyway anywhere apart away
        else elsewhere especially even ever everywhere far further furthermore hardly hence here hereby herein
        hitherto how however indeed instead just likewise maybe meanwhile merely moreover mostly namely never
        nevertheless next nonetheless not now nowhere often once only otherwise particularly perhaps please
        quite rather really seldom somehow sometime sometimes somewhat somewhere still then thence there
        thereafter thereby therefore therein thereof thus together too usually very well when whence whenever
        where whereby wherein whereupon wherever why yes""",
    "auxiliaries": """am are be became become becomes becoming been being can cannot could did do does doing
        done had has have having is may might must ought shall should was were will would""",
    "light verbs": """get gets getting give given gives go goes going gone got include included includes let
        made make makes making said say says see seem seemed seeming seems seen use used uses using want wants
        went""",
    "contractions": "aren couldn d didn doesn don hadn hasn haven isn ll m re s shouldn t ve wasn weren wouldn",
    "abbreviations": "eg et etc ie viz",
}

ENGLISH = frozenset(" ".join(_BY_KIND.values()).split())
