"""Makes a vision-language model that a CPU can train: python tiny_model.py BENCH FOLDER.

It has SmolVLM's architecture and random weights. It is then taught to name the colour of `lamp` and
to tap a key. That is the right one two times in three, which leaves GRPO something to learn.
"""

import json
import sys

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer
from trl.chat_template_utils import qwen3_template

from harness_rpc.adapters.trl import EnvironmentFactory

START, END = "<|im_start|>", "<|im_end|>"
TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{{ part.text if part.type == 'text' else '<image>' }}"
    "{% endfor %}{% endif %}"
    "{% for call in message.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>"
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def conversation(env, seed, key):
    first = env.reset(seed=seed)
    red, green, _ = first[1]["image"].getpixel((0, 0))
    said = [{"type": "text", "text": "red" if red > green else "green"}]
    call = {"type": "function", "function": {"name": "tap", "arguments": {"controls": key}}}
    return [
        {"role": "user", "content": first},
        {"role": "assistant", "content": said, "tool_calls": [call]},
        {"role": "tool", "content": env.tap(controls=key)},
        {"role": "assistant", "content": []},
    ]


def make_processor(conversations, tools):
    """Its vocabulary is learnt from the conversations, which keeps them short."""
    text = json.dumps(
        [conversations, [*map(transformers.utils.get_json_schema, tools)]], default=str
    )
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator([text], 700, 1, False, special_tokens=["<pad>", START, END])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=learner._tokenizer, pad_token="<pad>", eos_token=END
    )
    tokenizer.add_tokens(["<tool_call>", "</tool_call>"])
    tokenizer.response_template = qwen3_template
    side = {"longest_edge": 32}
    images = transformers.Idefics3ImageProcessorPil(
        size=side, max_image_size=side, do_image_splitting=False
    )
    return transformers.Idefics3Processor(images, tokenizer, 4, chat_template=TEMPLATE)


def make_model(processor):
    size = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    tokenizer = processor.tokenizer
    tokens = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.Idefics3Config(
        vision_config={**size, "num_hidden_layers": 1, "image_size": 32, "patch_size": 8},
        text_config={**size, **tokens, "num_hidden_layers": 2, "vocab_size": len(tokenizer)},
        image_token_id=processor.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    return transformers.Idefics3ForConditionalGeneration(config)


def teach_the_form(model, processor, conversations, tools):
    batch = processor.apply_chat_template(
        conversations, tools=tools, tokenize=True, return_dict=True, return_tensors="pt"
    )
    prompt = processor.apply_chat_template(conversations[0][:1], tools=tools, tokenize=True)[0]
    labels = batch["input_ids"].clone()
    labels[:, : len(prompt)] = -100
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    known = 0  # the steps at which it knew the likelier answer to both colours
    for _ in range(1000):
        output = model(**batch, labels=labels)
        output.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        right = (output.logits.argmax(-1)[:, :-1] == labels[:, 1:]) | (labels[:, 1:] == -100)
        known += int(right.all(dim=1).sum() == 4)
        if known == 60:
            return
    sys.exit("the model did not learn the colours; try another seed")


if __name__ == "__main__":
    bench, folder = sys.argv[1:]
    transformers.set_seed(0)
    with EnvironmentFactory(bench) as environments:
        env = environments()
        keys = {0: "ggr", 1: "rrg"}  # by seed: 0 is green, and 1 is red
        conversations = [conversation(env, seed, key) for seed in keys for key in keys[seed]]
    tools = [env.finish, env.tap]
    processor = make_processor(conversations, tools)
    model = make_model(processor)
    teach_the_form(model, processor, conversations, tools)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
