/* Build attributes. RISC-V borrows Arm's layout: a vendor's part, a part for the whole file, and
 * then numbered values. */
#include <string.h>

#include "image/elf_file.h"

enum {
    TAG_FILE = 1,
    TAG_RISCV_ARCH = 5,
    TAG_CPU_RAW_NAME = 4,
    TAG_CPU_NAME = 5,
    TAG_CPU_ARCH = 6,
    TAG_CPU_ARCH_PROFILE = 7,
    TAG_ARM_ISA_USE = 8,
    TAG_FP_ARCH = 10,
    TAG_ABI_HARD_FP_USE = 27,
    TAG_ABI_VFP_ARGS = 28,
    TAG_COMPATIBILITY = 32,
};

static void read_riscv_attribute(ImageInfo *info, Cursor *cursor)
{
    uint64_t tag = cursor_uleb(cursor);
    if (tag % 2 == 0) {
        cursor_uleb(cursor);
        return;
    }
    const char *text = cursor_string(cursor);
    if (tag == TAG_RISCV_ARCH && !cursor->failed)
        info->riscv_arch = text;
}

static void read_arm_attribute(ImageInfo *info, Cursor *cursor)
{
    ImageArmAttributes *arm = &info->arm;
    arm->present = true;
    uint64_t tag = cursor_uleb(cursor);
    if (tag == TAG_CPU_NAME) {
        arm->cpu_name = cursor_string(cursor);
        return;
    }
    if (tag == TAG_CPU_RAW_NAME || (tag > TAG_COMPATIBILITY && tag % 2 == 1)) {
        cursor_string(cursor);
        return;
    }
    uint32_t number = (uint32_t)cursor_uleb(cursor);
    switch (tag) {
    case TAG_CPU_ARCH:
        arm->cpu_arch = number;
        break;
    case TAG_CPU_ARCH_PROFILE:
        arm->profile = number;
        break;
    case TAG_ARM_ISA_USE:
        arm->arm_isa = number;
        break;
    case TAG_FP_ARCH:
        arm->fp_arch = number;
        break;
    case TAG_ABI_HARD_FP_USE:
        arm->hard_fp_use = number;
        break;
    case TAG_ABI_VFP_ARGS:
        arm->vfp_args = number;
        break;
    case TAG_COMPATIBILITY:
        cursor_string(cursor);
        break;
    default:
        break;
    }
}

static void read_vendor_part(ImageInfo *info, Cursor *part)
{
    while (part->left > 0) {
        /* A length counts itself, and here the tag too. */
        uint64_t tag = cursor_fixed(part, 1);
        Cursor values = cursor_take(part, cursor_fixed(part, 4) - 5);
        while (tag == TAG_FILE && values.left > 0) {
            if (info->machine == IMAGE_ARM)
                read_arm_attribute(info, &values);
            else
                read_riscv_attribute(info, &values);
        }
    }
}

void attributes_load(Image *image)
{
    bool arm = image->info.machine == IMAGE_ARM;
    Cursor cursor = section_cursor(image, arm ? ".ARM.attributes" : ".riscv.attributes", 0);
    if (cursor_fixed(&cursor, 1) != 'A')
        return;
    while (cursor.left > 0) {
        Cursor part = cursor_take(&cursor, cursor_fixed(&cursor, 4) - 4);
        if (strcmp(cursor_string(&part), arm ? "aeabi" : "riscv") == 0)
            read_vendor_part(&image->info, &part);
    }
}
