/* Runs a model on each sample of stdin. */
#include <stdio.h>

#include "model.h"

int main(void) {
    while (fread(model_input(), MODEL_INPUT_SIZE, 1, stdin) == 1) {
        model_invoke();
        fwrite(model_output(), MODEL_OUTPUT_SIZE, 1, stdout);
    }
    return 0;
}
