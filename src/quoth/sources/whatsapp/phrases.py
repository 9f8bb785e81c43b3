"""What WhatsApp itself writes into a chat, in the phone's language. Each pattern is for a whole body or mark."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    # Translations have no-break spaces.
    return re.compile(rf"(?:{'|'.join(patterns)})\.?".replace(" ", r"\s"), re.IGNORECASE)


# Android's `<Media omitted>`, between the angle brackets.
MEDIA_OMITTED = _any_of(
    "(?:media|video note|view once (?:photo|video|voice message)) omitted",
    "(?:medien|videonotiz) (?:ausgeschlossen|weggelassen)",
    "multimedia omitido|archivo omitido|mídia oculta|arquivo de mídia oculto|ficheiro não revelado",
    "médias omis|fichier omis|media omess[io]|media weggelaten|medya dahil edilmedi|media tidak disertakan",
    "без медиафайлов|pominięto multimedia|media har utelämnats|mediaa ei sisällytetty",
)

# iOS names what it left out, and then says so.
_MEDIA_TYPES = {
    "image": "image|bild|imagen|imagem|immagine|afbeelding|görüntü",
    "video": "video|video note|videonotiz|vídeo|vidéo",
    "audio": "audio|áudio|ses",
    "sticker": "sticker|figurinha|autocollant|çıkartma",
    "gif": "gif",
    "document": "document|dokument|documento|belge",
    "contact": "contact card|kontaktkarte|tarjeta de contacto|cartão do contato|fiche contact|kişi kartı",
}
TYPE_OMITTED = _any_of(
    "(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in _MEDIA_TYPES.items()) + ") "
    "(?:omitted|weggelassen|omitid[oa]|ocultad[oa]|omise?|absente?|retiré|manquante?|omess[oa]|weggelaten"
    "|dahil edilmedi)"
)

ATTACHED = _any_of(
    "(?:file )?attached|anhang|(?:datei )?angehängt|(?:archivo )?adjunto|(?:arquivo |ficheiro )?anexado|anexo",
    "pièce jointe|fichier joint|(?:file )?allegato|bijlage|(?:bestand )?bijgevoegd|dosya ekli|file terlampir",
    "файл добавлен|plik załączony|bifogad fil",
)

EDITED = _any_of(
    "this message was edited|diese nachricht wurde bearbeitet|se editó este mensaje|este mensaje fue editado",
    "mensagem editada|esta mensagem foi editada|ce message a été modifié|questo messaggio è stato modificato",
    "dit bericht is bewerkt|bu mesaj düzenlendi|pesan ini diedit|сообщение изменено|تم تعديل هذه الرسالة",
)

_DELETED = _any_of(
    "this message was deleted(?: by (?:an )?admin.{0,80})?|you deleted this message(?: as admin)?",
    "diese nachricht wurde gelöscht|du hast diese nachricht gelöscht",
    "se eliminó este mensaje|eliminaste este mensaje|este mensaje fue eliminado",
    "mensagem apagada|es[st]a mensagem foi apagada|você apagou es[st]a mensagem",
    "ce message a été supprimé|vous avez supprimé ce message",
    "questo messaggio è stato eliminato|hai eliminato questo messaggio",
    "dit bericht is verwijderd|je hebt dit bericht verwijderd|bu mesaj silindi|bu mesajı sildiniz",
    "pesan ini (?:telah )?dihapus|anda menghapus pesan ini|данное сообщение удалено|вы удалили данное сообщение",
)

# Something that the author did, and did not say.
DEED = _any_of(
    _DELETED.pattern,
    "missed (?:group )?(?:voice|video) call(?:[.,] (?:tap|click) to call back)?",
    r"(?:voice|video) call[.,] (?:no answer|answered on other device|\d+ (?:sec|min|hr)\b.{0,40})",
    "verpasster (?:sprach|video)anruf|(?:video)?llamada perdida|chamada de (?:voz|vídeo) perdida",
    "appel (?:vocal|vidéo) manqué",
    r"waiting for this message(?:\. this may take a while)?",
    "live location shared|live-standort wird geteilt|ubicación en tiempo real compartida",
    r"(?:location|standort|ubicación|localização|localisation|posizione|locatie)\s?: https://maps\.google\.com/\S+",
    r"(?-i:(?:POLL|UMFRAGE|ENCUESTA|ENQUETE|SONDAGE|SONDAGGIO|PEILING)\s?:\n(?s:.*)\(\d+ \w+\))",
)

ENCRYPTION_NOTICE = _any_of(
    r"messages and calls are end-to-end encrypted(?:\. (?:no one outside|only people in) .*)?",
    r"messages (?:to this (?:group|chat and calls)|you send to this .{4,14}) are (?:now )?secured with end-to-end .*",
    r"nachrichten und anrufe sind ende-zu-ende-verschlüsselt(?:\. (?:niemand|nur personen) .*)?",
    r"los mensajes y las llamadas están cifrados de extremo a extremo(?:\. (?:nadie|solo) .*)?",
    r"as mensagens e (?:as )?(?:chamadas|ligações) são protegidas com a criptografia de ponta a ponta.*",
    r"les messages et les appels sont chiffrés de bout en bout(?:\. (?:aucun|seul).*)?",
)

# What follows a member's own name in an iOS notice that lacks its mark.
MEMBER_NOTICE = _any_of(
    'left|was added|added you|created this group|created group ["“].*|is a contact',
    "joined using (?:this group's invite|a group) link|changed (?:the group (?:name|description)|the subject).*",
    "changed this group's icon|changed their phone number.*",
)


def is_signature(body: str) -> bool:
    """Whether only WhatsApp would have written this."""
    return any(phrase.fullmatch(body.strip("<> ")) for phrase in (MEDIA_OMITTED, _DELETED, ENCRYPTION_NOTICE))
