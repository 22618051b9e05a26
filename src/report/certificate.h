/* report/certificate.h - Writes certificates, and what `verify` makes of one. */
#pragma once
#include "annot/fact.h"
#include "report/check.h"

/* What was read besides the ELF. */
typedef struct {
    TargetRequest target; /* as it was given */
    const Annotations *annotations;
    const char *const *annotation_files; /* ends with NULL */
} CertificateInputs;

/* Every entry is bounded. NULL, after an error in `diag`, if an input can no longer be read. */
json_t *report_analysis_certificate(const AnalysisReport *report, const CertificateInputs *inputs,
                                    Diag *diag);
/* Every check has passed. */
json_t *report_check_certificate(const CheckReport *report, const CertificateInputs *inputs,
                                 Diag *diag);
/* What that would name, with the hashes. It is empty after an error. */
Table *certificate_input_table(Arena *arena, const CheckReport *report,
                               const CertificateInputs *inputs, Diag *diag);

/* Of a target, with all its settings. */
const char *certificate_target_hash(Arena *arena, const Target *target);

typedef struct {
    const json_t *document; /* which holds */
    const char *elf;
    GPtrArray *checked, *unchecked; /* the names of the other inputs */
} Verification;

void report_verification_text(FILE *out, const Verification *verification);
json_t *report_verification_json(const Verification *verification);
