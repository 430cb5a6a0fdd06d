"""Backward passes, and the sums of a loss."""

import math
from itertools import product
from random import Random

from .case import Array, Case, Scalar, eighths, from_zero, given, indices, whole


def softmax_denominator(random: Random) -> Case:
    rows = [eighths(random, 512, 6) for _ in range(3)]
    sums = [sum(math.exp(x - max(row)) for x in row) for row in rows]
    arguments = [
        given("f16", [x for row in rows for x in row]),
        given("f32", [max(row) for row in rows]),
        from_zero("f32", sums, 1e-5),
    ]
    return Case("kernels/softmax-denominator", (2, 3, 1), (64, 1, 1), arguments)


def layer_norm_backward(random: Random) -> Case:
    rows, width, epsilon = 3, 128, 1e-3
    x, dy = eighths(random, rows * width), eighths(random, rows * width)
    weight = eighths(random, width, 1)
    dx, dweight, dbias = [], [0.0] * width, [0.0] * width
    means, variances = eighths(random, rows, 1), [0.5, 2.0, 3.25]
    for row in range(rows):
        own, rstd = (
            range(row * width, (row + 1) * width),
            (variances[row] + epsilon) ** -0.5,
        )
        xhat = [(x[i] - means[row]) * rstd for i in own]
        wdy = [weight[i % width] * dy[i] for i in own]
        slope = sum(a * b for a, b in zip(xhat, wdy, strict=True)) / width
        for column, i in enumerate(own):
            dx.append((wdy[column] - xhat[column] * slope - sum(wdy) / width) * rstd)
            dweight[column] += dy[i] * xhat[column]
            dbias[column] += dy[i]
    arguments: list[Array | Scalar] = [
        from_zero("f16", dx, 1e-3).dynamic(rows, width),
        from_zero("f32", dweight, 1e-5).dynamic(),
        from_zero("f32", dbias).dynamic(),
        given("f16", dy).dynamic(rows, width),
        given("f16", x).dynamic(rows, width),
        given("f16", weight).dynamic(),
        given("f32", means).dynamic(),
        given("f32", variances).dynamic(),
        Scalar("f32", epsilon),
    ]
    return Case("kernels/layer-norm-backward", (rows, 1, 1), (width, 1, 1), arguments)


def col2im(random: Random) -> Case:
    columns, image = whole(random, 18 * 36), [0.0] * (2 * 11 * 11)
    places = product(range(2), range(3), range(3), range(6), range(6))
    for value, (channel, kh, kw, oh, ow) in zip(columns, places, strict=True):
        h, w = 2 * oh + kh - 1, 2 * ow + kw - 1
        if h in range(11) and w in range(11):
            image[(channel * 11 + h) * 11 + w] += value
    arguments = [from_zero("f32", image), given("f32", columns)]
    return Case("kernels/col2im", (2, 1, 1), (36, 1, 1), arguments)


def grid_sample_backward(random: Random) -> Case:
    batch, channels, height, width, rows, columns = 2, 3, 5, 7, 4, 8
    grid = [it / 8 for it in whole(random, batch * rows * columns * 2, 11)]
    doutput = whole(random, batch * channels * rows * columns)
    dinput = [0.0] * (batch * channels * height * width)
    for i, gradient in enumerate(doutput):
        plane, point = divmod(i, rows * columns)
        at = 2 * (plane // channels * rows * columns + point)
        x, y = (grid[at] + 1) / 2 * (width - 1), (grid[at + 1] + 1) / 2 * (height - 1)
        for h, w in product(range(height), range(width)):
            weight = max(0, 1 - abs(x - w)) * max(0, 1 - abs(y - h))
            dinput[(plane * height + h) * width + w] += weight * gradient
    arguments = [
        from_zero("f32", dinput).dynamic(batch, channels, height, width),
        given("f32", doutput).dynamic(batch, channels, rows, columns),
        given("f32", grid).dynamic(batch, rows, columns, 2),
    ]
    file = "kernels/grid-sample-backward"
    return Case(file, (batch, 1, 1), (columns, rows, 1), arguments)


def max_pool_backward(random: Random) -> Case:
    doutput, argmax = whole(random, 48), indices(random, 48, 9)
    argmax[-1] = 80
    dinput = [0.0] * 243
    for i, gradient in enumerate(doutput):
        dinput[i // 16 * 81 + argmax[i]] += gradient
    arguments: list[Array | Scalar] = [
        Scalar("i64", 1),
        Scalar("i64", 0),
        given("i64", argmax),
        given("bf16", doutput),
        from_zero("bf16", dinput),
    ]
    file = "kernels/max-pool-backward"
    return Case(file, (3, 1, 1), (4, 4, 1), arguments, is_launch=True)


def bias_gradient(random: Random) -> Case:
    rows, width = 20, 21
    x, dbias = eighths(random, rows * width), [0.0] * width
    for i, v in enumerate(x):
        density = math.exp(-v * v / 2) / math.sqrt(2 * math.pi)
        dbias[i % width] += math.erfc(-v / math.sqrt(2)) / 2 + v * density
    arguments: list[Array | Scalar] = [
        from_zero("f32", dbias, 1e-5).dynamic(),
        given("f32", x).dynamic(),
        Scalar("i32", width),
    ]
    return Case("kernels/bias-gradient", (3, 1, 1), (rows, 1, 1), arguments)


def gradient_norm(random: Random) -> Case:
    gradients = whole(random, 403)
    total = sum(g * g for g in gradients)
    gradients.insert(77, math.inf)
    gradients += [0, 0]
    arguments = [
        from_zero("f32", [total]),
        from_zero("u8", [1]),
        # A read past the end would find these.
        given("bf16", gradients + [5] * 106).dynamic(len(gradients)),
    ]
    return Case("kernels/gradient-norm", (2, 1, 1), (64, 1, 1), arguments)


def focal_loss(random: Random) -> Case:
    logits, labels = eighths(random, 128 * 4), random.choices((0, 1, 2, 3, -100), k=128)
    gamma, loss = 1.5, 0.0
    for i, label in enumerate(labels):
        if label >= 0:
            p = 1 / (1 + math.exp(-logits[4 * i + label]))
            loss -= (0.25, 1, 2, 0.5)[label] * (1 - p) ** gamma * math.log(p)
    arguments: list[Array | Scalar] = [
        from_zero("f32", [loss], 1e-5),
        given("f32", logits).dynamic(128, 4),
        given("i64", labels).dynamic(),
        Scalar("f32", gamma),
        Scalar("i64", 0),
    ]
    return Case("kernels/focal-loss", (2, 1, 1), (64, 1, 1), arguments)


CASES = (
    softmax_denominator,
    layer_norm_backward,
    col2im,
    grid_sample_backward,
    max_pool_backward,
    bias_gradient,
    gradient_norm,
    focal_loss,
)
