"""The headings and cell values of gradebooks, folded as by `identity.fold_text`.

Moodle translates its sheets into the teacher's language. The translations here are for German,
French, Spanish, Italian, Dutch, Portuguese and Swedish. Where a worksheet's heading is not among
them, the column's position identifies it.
"""

from grader.batch.identity import fold_text


def _fold_terms(text: str) -> frozenset[str]:
    return frozenset(map(fold_text, text.split(",")))


# Identity columns
FULL_NAME = _fold_terms(
    "Student, Student name, Full name, Vollständiger Name, Nom complet, Nombre completo,"
    "Nome completo, Volledige naam, Fullständigt namn"
)
FIRST_NAME = _fold_terms("First name, Vorname, Prénom, Nombre, Nome, Voornaam, Förnamn")
LAST_NAME = _fold_terms(
    "Last name, Surname, Nachname, Nom, Nom de famille, Apellido(s), Cognome, Achternaam,"
    "Sobrenome, Apelido, Efternamn"
)
EMAIL = _fold_terms(
    "Email, Email address, E-Mail-Adresse, Adresse de courriel, Dirección de correo,"
    "Indirizzo email, E-mailadres, Endereço de email, E-postadress"
)
USERNAME = _fold_terms(
    "Username, SIS Login ID, Anmeldename, Nom d'utilisateur, Nombre de usuario, Gebruikersnaam"
)
STUDENT_NUMBER = _fold_terms(
    "ID number, SIS User ID, Student ID, OrgDefinedId, ID-Nummer, Matrikelnummer,"
    "Numéro d'identification, Número de ID, Codice identificativo"
)
LOGIN = EMAIL | USERNAME | STUDENT_NUMBER
GROUP = _fold_terms("Group, Group name, Gruppe, Groupe, Grupo, Gruppo, Groep, Grupp")
CANVAS_IDENTITY = _fold_terms(
    "Student, Student name, LastName, FirstName, ID, SIS User ID, SIS Login ID, Integration ID,"
    "Root Account, Section"
)
# Columns that hold neither a student's identity nor an assignment's marks.
OTHER = _fold_terms(
    "Notes, Institution, Department, Suspended, Last downloaded from this course, Last Access,"
    "Availability, Child Course ID, End-of-Line Indicator"
)
EXCUSED = _fold_terms("EX, Excused, Exempt")

# Moodle's grading worksheet
IDENTIFIER = _fold_terms(
    "Identifier, ID, Identifiant, Identificador, Identificativo, Identificatie"
)
GRADE = _fold_terms("Grade, Bewertung, Note, Calificación, Valutazione, Cijfer, Nota, Betyg")
MAXIMUM_GRADE = _fold_terms(
    "Maximum Grade, Bestwertung, Note maximale, Calificación máxima, Voto massimo, Maximumcijfer,"
    "Nota máxima"
)
SCALE = _fold_terms("Scale, Skala, Bewertungsskala, Barème, Escala, Scala, Schaal")
STATUS = _fold_terms("Status, Statut, Estado, Stato")
DRAFT = _fold_terms("Draft, Entwurf, Brouillon, Borrador, Bozza, Concept, Rascunho, Utkast")
# In the status, as in "Submitted for grading - 2 hours late". These are whole words.
LATE = (
    "late",
    "zu spat",
    "verspatet",
    "retard",
    "tarde",
    "retraso",
    "ritardo",
    "te laat",
    "atraso",
    "atrasado",
    "for sent",
)
FEEDBACK = _fold_terms(
    "Feedback comments, Feedback als Kommentar, Feedback par commentaires,"
    "Comentarios de retroalimentación, Commenti, Feedback met opmerkingen, Comentários de feedback"
)
CAN_BE_CHANGED = _fold_terms(
    "Grade can be changed, Bewertung kann geändert werden, La note peut être modifiée"
)
NO = _fold_terms("No, Nein, Non, Nee, Não, Nej")
