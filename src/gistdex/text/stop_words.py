"""Function words: articles, pronouns, prepositions, conjunctions and auxiliaries.

They count for little in a search and stay out of the model. The published lists hold words that
carry meaning: "computer" and "fire", "Recht" (law), "été" (summer), "книга" (book). These lists are
short, and leave out a function word that is also a common noun.
"""

_LISTS = {
    "arabic": """في من إلى الى على عن مع أن ان إن أو او و لا ما لم لن قد كان كانت هو هي هم هذا هذه
        ذلك تلك التي الذي الذين ثم كما بين بعد حتى إذا هل ماذا متى أين كيف لماذا""",
    "armenian": "և ու կամ բայց որ է են եմ էր էին այս այդ այն նա ես մենք նրանք մի հետ համար մեջ",
    "basque": "eta edo baina da dira zen ziren du dute bat hau hori hura ez ere zer nor non noiz",
    "catalan": """el la els les un una uns unes de del dels a al als en amb per pel i o però que què
        qui com on quan no es és són era ha han hi ho se li aquest aquesta l d""",
    "czech": """a i ale nebo že se si v ve na do z ze s k ke o u po pro za od při je jsou byl byla
        bylo být by to ten ta tento který která které jak jako co kdo kde kdy ne""",
    "danish": """og i at det en et den til er som på de med af for ikke der var har havde om vi han
        hun jeg du men eller fra ved sig sin blev kan skal hvad hvem hvor hvornår hvordan""",
    "dutch": """de het een en of maar van in op te aan met voor door bij naar om uit over tot als
        dat die dit deze is zijn was werd wordt worden heeft hebben had niet ook er ik je hij zij
        ze wij we zich wat wie waar wanneer hoe welke""",
    "english": """a about above across after again against all almost along already also although
        always am among an and another any anyone anything are aren around as at be because been
        before being below beside besides between both but by can cannot could couldn did didn do
        does doesn doing done down during each either else especially etc even ever every few for
        from further had hadn has hasn have haven having he hence her here hers herself him himself
        his how however i if in indeed instead into is isn it its itself just many may me might more
        moreover most much must my myself neither nevertheless no nor not now of off often on once
        only onto or other others otherwise our ours ourselves out over own per perhaps please quite
        rather same several shall she should shouldn since so some someone something sometimes still
        such than that the their theirs them themselves then there thereby therefore these they this
        those though through throughout thus to together too toward towards under until up upon us
        very via was wasn we were weren what whatever when whenever where whereas whereby wherever
        whether which while who whoever whom whose why will with within without would wouldn yet you
        your yours yourself yourselves""",
    "esperanto": """la kaj aŭ sed de en al el kun por pri sur ke ne estas estis mi vi li ŝi ĝi ni
        ili tiu tio kiu kio kie kiam kiel""",
    "estonian": "ja ning või aga et kui ei on oli ta nad ma sa me see need mis kes kus ka oma kas",
    "finnish": """ja tai mutta että kun jos ei on ovat oli olivat olla se sen ne tämä nämä hän he
        minä sinä me te joka jotka mikä mitä kuka missä milloin miten myös kuin sekä kanssa""",
    "french": """le la les un une des du de au aux et ou mais donc ni que qui quoi dont où à en dans
        par pour sur sous avec sans ce cet cette ces se sa ses leur leurs mon ma mes notre votre je
        tu il elle on nous vous ils elles lui y ne pas est sont était étaient a ont avait quel
        quelle quels quelles quand comment combien pourquoi c d j l m n s t qu""",
    "german": """der die das den dem des ein eine einen einem einer eines und oder aber sondern denn
        dass weil wenn als ob in im ins an am auf aus bei beim bis durch für gegen mit nach ohne
        seit über um unter von vom vor während zu zum zur zwischen ich du er sie es wir ihr ihn ihm
        ihnen sich man sein seine seinen seinem seiner ihre ihren ihrem ihrer dieser diese dieses
        diesen diesem ist sind war waren wird werden wurde wurden worden hat haben hatte hatten
        kann können nicht auch noch nur so da was wer wen wem wessen wo wann wie warum welche
        welcher welches welchen welchem viel viele wofür womit wodurch woraus worauf wozu""",
    "greek": """ο η το οι τα του της των τον την τους τις ένας μια μία ένα και ή αλλά ότι που σε στο
        στη στην στον στα από με για να θα δεν είναι ήταν αυτό αυτή αυτός τι πού πότε πώς""",
    "hindi": """का के की को में से पर ने और या है हैं था थे थी हो यह वह ये वे इस उस एक भी तो ही कि
        जो नहीं लिए क्या कौन कब कहाँ कैसे""",
    "hungarian": """a az egy és vagy de hogy ha mint nem is meg van vannak volt ez ezt azt én te ő
        mi ti ők aki ami amely mit ki hol mikor hogyan""",
    "indonesian": """dan atau tetapi yang di ke dari pada dengan untuk oleh dalam ini itu adalah
        tidak akan telah sudah juga saya kami kita dia ia mereka apa siapa kapan bagaimana""",
    "irish": "an na agus nó ach ar ag as de do i le ó sa is tá bhí ní go a sé sí mé tú siad seo",
    "italian": """il lo la i gli le un uno una di a da in con su per tra fra del dello della dei
        degli delle al allo alla ai agli alle dal dalla nel nella nei nelle sul sulla e ed o ma che
        chi cui non si ci ne è sono ha hanno questo questa quale quali come dove quando perché l d
        dell all dall nell sull""",
    "lithuanian": "ir ar arba bet o kad kai į iš su be per apie nuo iki yra buvo ne jis ji tai kas",
    "nepali": "र वा तर को का की मा ले लाई बाट छ छन् हो थियो यो त्यो म हामी पनि के",
    "norwegian": """og i å at det en et ei den til er som på de med av for ikke der var har hadde om
        vi han hun jeg du men eller fra seg sin ble kan skal hva hvem hvor når hvordan""",
    "persian": "و یا اما که را در به از با برای تا این آن است بود هست یک هم نیز می ها های چه",
    "polish": """i a oraz lub albo ale że się w we na do z ze o od po za dla przez przy jest są był
        była było być to ten ta te tego który która które nie jak co kto gdzie kiedy czy""",
    "portuguese": """o a os as um uma uns umas de do da dos das em no na nos nas ao aos à às por
        pelo pela para com sem e ou mas que se não é são foi foram tem eu ele ela eles elas seu sua
        este esta isso qual quais quem onde quando como""",
    "romanian": """și şi sau dar că să de la în din pe cu pentru prin un o unei unui al a ai ale cel
        cea este sunt fost nu se el ea ei ele acest această care ce cine unde când cum""",
    "russian": """и а но или что чтобы если как в во на с со к ко о об от до из за по у для при без
        над под не ни же ли бы я ты он она оно мы вы они его её ее их это этот эта эти тот был была
        было были быть который которая которые кто где когда какой какая какие почему""",
    "serbian": """i a ali ili da se u na za od do iz sa o po je su bio bila ne to koji koja koje kao
        и а али или да се у на за од до из са о по је су био била не то који која које као""",
    "sesotho": "le ka ho ea ya tsa ba ke e o a ha empa hore kapa",
    "spanish": """el la los las lo un una unos unas de del a al en con sin por para entre desde
        hasta y e o u pero que se su sus le les me te nos no es son fue fueron ha han había yo él
        ella ellos ellas esta esto estos estas ese esa como qué quién cuál cuáles dónde cuándo cómo
        cuántos cuántas""",
    "swedish": """och i att det en ett den till är som på de med av för inte där var har hade om vi
        han hon jag du men eller från vid sig sin blev kan ska vad vem när hur vilken vilka""",
    "tamil": "ஒரு மற்றும் அல்லது ஆனால் இந்த அந்த இது அது என்று என நான் அவர் அவர்கள் என்ன",
    "turkish": """ve veya ya ama ile için gibi de da ki mi mı mu mü bir bu şu o ben sen biz siz
        onlar ne kim hangi nerede nasıl olan olarak ise""",
    "yiddish": "און אָדער דער די דאָס דעם אַ אַן אין מיט פֿון צו איז זענען ניט איך ער זי עס זיי",
}


def stop_words(language: str) -> frozenset[str]:
    return frozenset(_LISTS.get(language, "").split())
