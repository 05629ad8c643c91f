from io import BytesIO
from random import Random

import pytest

from scheduler.analysis.evaluate.shapes import Machine, Task, fill
from scheduler.analysis.evaluate.trace import read_records, read_tasks
from scheduler.objects.errors import UserError

HEADER = "cpu_milli,memory_mib,num_gpu"
CLEAN = f"{HEADER},gpu_spec\n4000,1024,1,B|A\n500,256,0,\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("4000", "4000,0").encode(),
        CLEAN.replace("4000", "4.000E+03").encode(),
        f"Tasks of May\n\n# exported\n{CLEAN},,,\n\n".encode(),
        b'Name,"Num GPU", GPU Spec,Memory MiB,CPU-Milli\n"a,b", 1,A | B,1024.0,4000\nc,0,,256,500',
    ],
)
def test_a_file_as_people_save_it_reads_the_same(saved):
    assert read_tasks(BytesIO(saved), "t.csv") == [Task(4000, 1024, 1, ("A", "B")), Task(500, 256)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n4.000,1,1", "line 2: cpu_milli is '4.000'"),
        (f"{HEADER}\n1,1,1\n4,000,1,1", "line 3: has 4 cells"),
        (f"{HEADER}\n1,1,0.5", "line 2: num_gpu is '0.5'"),
        (f"{HEADER}\n1,-1,1", "line 2: memory_mib is '-1'"),
        (f"{HEADER}\n1,1", "line 2: "),
        (f'{HEADER}\n1,1,"1', "not valid CSV"),
        (f"{HEADER},num_gpu\n1,1,1,2", "num_gpu is given twice"),
        (f"name,{HEADER}\na,1,1,1\nTotal,1,1,1", "line 3: 'Total' looks like a row of totals"),
        (f"{HEADER}\n", "has a header and no rows"),
        ("cpu_milli,memory_mib\n1,1", "found no num_gpu"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=f"^t.csv: .*{message}"):
        read_tasks(BytesIO(text.encode()), "t.csv")


def test_a_task_lasts_as_long_as_it_ran():
    text = f"{HEADER},creation_time,scheduled_time,deletion_time\n1,1,1,10,40,100\n1,1,1,10,,100\n1,1,1,20,,"
    times = [record[1:] for record in read_records(BytesIO(text.encode()), "t.csv")]
    assert times == [(10, 60), (10, 90), (20, float("inf"))]


def test_tasks_are_drawn_to_the_demand_and_closing_the_last_gap_keeps_the_mix():
    mix = {Task(1, 1, 8): 1, Task(1, 1, 0): 1, Task(1, 1, 1): 0.001}
    drawn = fill(mix, [Machine(1, 1, 12)] * 9, 1, Random(1))
    assert sum(task.gpus for task in drawn) == 108
    assert sum(not task.gpus for task in drawn) < 40
