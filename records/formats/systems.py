"""The many names of a coding system: FHIR URIs and OIDs, OMOP vocabulary ids, Synthea's labels."""

import re
from functools import lru_cache

from records.reader.cells import header_key

LOCAL = "local"

_HL7 = "2168401113883"  # the OID 2.16.840.1.113883, without its dots
_PATTERNS = {
    "loinc": rf"loinc|{_HL7}61$",
    "snomed": rf"snomed|{_HL7}696$",
    "icd10": rf"(icd|cim)10(?!pcs)|{_HL7}6(3|90)$",
    "icd9": rf"icd9(?!proc)|{_HL7}6(42|103)$",
    "icpc": r"icpc",
    "atc": rf"atc$|{_HL7}673$",
    "rxnorm": rf"rxnorm|{_HL7}688$",
}


@lru_cache(1024)
def coding_system(name: str) -> str:
    """The cleaner's word for a system. Read codes, for one, look like ICD-10 and must count as local."""
    key = header_key(name)
    return next((system for system, pattern in _PATTERNS.items() if re.search(pattern, key)), LOCAL)
