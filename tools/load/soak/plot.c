#include "tools/load/soak/plot.h"

#include <math.h>

enum { WIDTH = 460, HEIGHT = 190, LEFT = 52, RIGHT = 444, TOP = 10, BOTTOM = 166 };

struct axis {
    double step, end;
};

/* The least of 1, 2 and 5 times a power of ten that covers `most` in five steps. */
static double step_for(double most)
{
    double rough = most / 5, power = pow(10, floor(log10(rough)));
    return power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
}

static double x_of(struct axis time, double seconds)
{
    return LEFT + (RIGHT - LEFT) * seconds / time.end;
}

static double y_of(struct axis height, double value)
{
    return BOTTOM - (BOTTOM - TOP) * value / height.end;
}

static void write_axes(struct buf *out, struct axis time, struct axis height)
{
    double per = height.end >= 1e6 ? 1e6 : height.end >= 1e4 ? 1e3 : 1;
    for (int i = 0; i <= (int)lround(height.end / height.step); i++) {
        double y = y_of(height, i * height.step);
        buf_printf(out, "<path class=grid d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        buf_printf(out, "<text x=%d y=%.1f text-anchor=end>%g%s</text>", LEFT - 6, y + 4,
                   i * height.step / per,
                   !i || per == 1 ? ""
                   : per == 1e3   ? "k"
                                  : "M");
    }
    for (int i = 0; i * time.step <= time.end; i++)
        buf_printf(out, "<text x=%.1f y=%d text-anchor=middle>%g s</text>",
                   x_of(time, i * time.step), HEIGHT - 6, i * time.step);
}

static void write_line(struct buf *out, const struct plot *plot, size_t line, struct axis time,
                       struct axis height)
{
    const double *values = plot->lines[line].values;
    buf_printf(out, "<path class='line s%zu' d='", line);
    for (size_t i = 0; i < plot->count; i++) {
        bool starts = !i || isnan(values[i - 1]);
        if (!isnan(values[i])) /* a step of no length shows a lone value as a dot */
            buf_printf(out, "%c%.1f %.1f%s", starts ? 'M' : 'L', x_of(time, plot->seconds[i]),
                       y_of(height, values[i] / plot->scale), starts ? "h0" : "");
    }
    buf_printf(out, "'/>");
}

void plot_write(struct buf *out, const struct plot *plot)
{
    size_t lines = plot->lines[1].values ? 2 : 1;
    double most = NAN;
    for (size_t line = 0; line < lines; line++)
        for (size_t i = 0; i < plot->count; i++)
            most = fmax(most, plot->lines[line].values[i] / plot->scale);
    if (!isfinite(most))
        return;
    most = most > 0 ? most : 5;
    double last = plot->seconds[plot->count - 1];
    struct axis time = {step_for(last), last}, height = {.step = step_for(most)};
    height.end = ceil(most / height.step) * height.step;

    buf_printf(out, "<figure><figcaption><b>%s</b> %s", plot->title, plot->unit);
    for (size_t line = 0; lines > 1 && line < lines; line++)
        buf_printf(out, "<span class=s%zu>%s</span>", line, plot->lines[line].name);
    buf_printf(out, "</figcaption><svg viewBox='0 0 %d %d' role=img aria-label='%s'>", WIDTH,
               HEIGHT, plot->title);
    if (plot->drain_from < last)
        buf_printf(out, "<path class=drain d='M%.1f %dH%dV%dH%.1fz'/>",
                   x_of(time, plot->drain_from), TOP, RIGHT, BOTTOM, x_of(time, plot->drain_from));
    write_axes(out, time, height);
    for (size_t line = 0; line < lines; line++)
        write_line(out, plot, line, time, height);
    buf_printf(out, "</svg></figure>\n");
}
