import numpy as np

from tinypareto.network.layers import Dense, Softmax
from tinypareto.search_spaces.tycnn import TyCnn
from tinypareto.training.checkpoint import Checkpoint
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.trainer import Trainer


def test_a_training_in_parts_and_in_new_trainers_equals_the_whole(digits, cross_entropy):
    network = (
        TyCnn(kernel=3, blocks=1, filters=4, batch_norm=True).body((8, 8, 1)).then(Dense(10)).then(Softmax())
    )

    def trainer():
        return Trainer(network, Recipe(augment=("shift",)), Compression(), cross_entropy)

    part = None
    for until in (7, 20, 60):
        part = Checkpoint.from_bytes(trainer().fit_part(digits[0], 60, 3, part, until).to_bytes())
        assert (len(part.losses), part.state is None) == (until, until == 60)
    np.testing.assert_array_equal(part.parameters, trainer().fit(digits[0], 60, 3).parameters)
