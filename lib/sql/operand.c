#include "sql/operand.h"

#include "sql/jtext.h"

#include <strings.h>

/* The last member of that name, as for a column; failing that, one that differs only in case. */
static struct bytes find_member(struct bytes json, const struct step *step)
{
    struct jtext_walk walk = jtext_walk(json, '{');
    struct bytes found = BYTES("null"), name, value;
    uint8_t plain[SCHEMA_MAX_NAME + 1];
    for (bool is_exact = false; jtext_next(&walk, &name, &value);) {
        if (memchr(name.data, '\\', name.len))
            name = bytes_of(plain, jtext_unescape(name, plain, sizeof plain));
        if (bytes_equal(name, step->name)) {
            found = value;
            is_exact = true;
        } else if (!is_exact && step->kind == STEP_MEMBER && name.len == step->name.len &&
                   !strncasecmp((const char *)name.data, (const char *)step->name.data, name.len)) {
            found = value;
        }
    }
    return found;
}

static struct bytes find_element(struct bytes json, uint64_t index)
{
    struct jtext_walk walk = jtext_walk(json, '[');
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        if (!index--)
            return value;
    return BYTES("null");
}

/* Follows a path to its end, or to an [any] that meets an array. What is missing is null. */
static struct bytes follow(struct bytes json, const struct step **path)
{
    for (const struct step *step; (step = *path); *path = step->next) {
        if (step->kind == STEP_ANY && json.data[0] == '[')
            break;
        json = step->kind == STEP_ANY     ? BYTES("null")
               : step->kind == STEP_INDEX ? find_element(json, step->index)
                                          : find_member(json, step);
    }
    return json;
}

static struct bytes json_of(const struct operand *operand, const struct block *block, size_t slot)
{
    const struct step *path = operand->path;
    return follow(block_json(block, slot, operand->vector), &path);
}

struct value operand_value(const struct operand *operand, const struct block *block, size_t slot,
                           struct buf *scratch)
{
    if (operand->is_constant)
        return operand->constant;
    if (!operand->vector)
        return (struct value){VALUE_TEXT, .text = row_key(block->rows[slot])};
    const struct vector *vector = &block->vectors[operand->vector];
    if (operand->type == SQL_STRING && mask_has(&vector->present, slot) && vector->prints[slot])
        return (struct value){VALUE_TEXT, .text = bytes_of(row_json(block->rows[slot]).data +
                                                               vector->starts[slot] + 1,
                                                           print_length(vector->prints[slot]))};
    return value_read(operand->type, json_of(operand, block, slot), scratch);
}

static bool visit_below(struct bytes json, const struct step *path, struct buf *scratch,
                        operand_visitor *visit, void *context)
{
    json = follow(json, &path);
    if (!path) {
        struct value value = value_read(SQL_JSON, json, scratch);
        return visit(context, &value);
    }
    struct jtext_walk walk = jtext_walk(json, '[');
    for (struct bytes name, element; jtext_next(&walk, &name, &element);)
        if (!visit_below(element, path->next, scratch, visit, context))
            return false;
    return true;
}

void operand_each(const struct operand *operand, const struct block *block, size_t slot,
                  struct buf *scratch, operand_visitor *visit, void *context)
{
    if (operand->has_any) {
        visit_below(block_json(block, slot, operand->vector), operand->path, scratch, visit,
                    context);
        return;
    }
    struct value value = operand_value(operand, block, slot, scratch);
    visit(context, &value);
}

void operand_append(const struct operand *operand, const struct block *block, size_t slot,
                    struct buf *out)
{
    if (operand->vector)
        jtext_append_on_one_line(out, json_of(operand, block, slot));
    else
        jtext_append_string(out, row_key(block->rows[slot]));
}
