"""The ephemeral key exchange."""

import numpy as np
import pytest

import tensorkem
from tensorkem import KeyExchange, PendingExchanges


@pytest.fixture(params=["host", "device"])
def started(request, engine):
    exchange = KeyExchange(engine.kem("lightsable"))
    offers, pending = exchange.start(3, memory=request.param)
    return pending, *exchange.respond(offers)


def test_a_secret_key_serves_once_and_survives_refused_replies(started):
    pending, replies, their_keys = started
    with pytest.raises(tensorkem.ShapeError, match="2 replies for 3 exchanges"):
        pending.finish(replies[:2])
    with pytest.raises(tensorkem.AllZerosError):
        pending.finish(np.zeros(replies.shape, np.uint8))
    assert pending.finish(replies) == their_keys
    with pytest.raises(tensorkem.ClosedError):
        pending.finish(replies)


def test_replies_may_come_in_any_order(started):
    pending, replies, their_keys = started
    first, second, third = pending.split()
    for parts, error in [([first, first], tensorkem.ArgumentError), ([first, pending], tensorkem.ClosedError)]:
        with pytest.raises(error):
            PendingExchanges.gather(parts)
    assert PendingExchanges.gather([third, first]).finish([replies[2], replies[0]]) == their_keys[::-2]
    assert [len(each) for each in (pending, first, second)] == [0, 0, 1]


def test_a_scheme_without_one_names_those_with_one(cpu_kem):
    assert not cpu_kem.has_exchange
    with pytest.raises(tensorkem.ArgumentError, match="these do: lightsaber"):
        KeyExchange(cpu_kem)
